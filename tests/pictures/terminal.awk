# Draws the output of `tmux capture-pane -e -p -N` as SVG. Run with LC_ALL=C and -v columns= -v lines=.
# Every character must be one column wide.
BEGIN {
    split("16181d e5626a 7fc06e e3b860 2d5aa0 c27fdb 56b6c2 d4d7dd", palette)
    WIDTH = 9; HEIGHT = 18; MARGIN = 8; INK = "d4d7dd"; GREY = "767b86"
    printf "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d'", \
        columns * WIDTH + 2 * MARGIN, lines * HEIGHT + 2 * MARGIN
    print " font-family='DejaVu Sans Mono' font-size='15'>"
    printf "<rect width='100%%' height='100%%' fill='#%s'/>\n", palette[1]
    ink = INK
}

function set_style(codes,    code, count, i) {
    count = split(codes == "" ? "0" : codes, code, ";")
    for (i = 1; i <= count; i++) {
        if (code[i] == 0) { ink = INK; paper = ""; bold = 0 }
        else if (code[i] == 1) bold = 1
        else if (code[i] == 38) { ink = GREY; i += 2 }
        else if (code[i] == 39) ink = INK
        else if (code[i] == 49) paper = ""
        else if (code[i] >= 30 && code[i] <= 37) ink = palette[code[i] - 29]
        else if (code[i] >= 40 && code[i] <= 47) paper = palette[code[i] - 39]
    }
}

function fill(x, y, height, colour) {
    printf "<rect x='%d' y='%d' width='%d' height='%d' fill='#%s'/>\n", x, y, WIDTH, height, colour
}

function draw(character, x, y) {
    if (paper != "")
        fill(x, y, HEIGHT, paper)
    if (character == "▇")
        fill(x, y + 2, HEIGHT - 2, ink)
    else if (character == "█")
        fill(x, y, HEIGHT, ink)
    else if (character != " ")
        printf "<text x='%d' y='%d' fill='#%s'%s><![CDATA[%s]]></text>\n", x, y + 14, ink, \
            bold ? " font-weight='bold'" : "", character
}

{
    rest = $0
    for (column = 0; rest != ""; rest = substr(rest, RLENGTH + 1)) {
        if (match(rest, /^\033\[[0-9;]*m/))
            set_style(substr(rest, 3, RLENGTH - 3))
        else if (match(rest, /^.[\200-\277]*/))
            draw(substr(rest, 1, RLENGTH), MARGIN + column++ * WIDTH, MARGIN + (NR - 1) * HEIGHT)
    }
}

END { print "</svg>" }

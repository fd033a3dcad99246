# A table of the rounds that `compare` wrote: medians, with distribution-free intervals.

function sort_into(sorted, values, name, n,    i, j, value) {
    for (i = 1; i <= n; i++) {
        value = values[name, i]
        for (j = i; j > 1 && sorted[j - 1] > value; j--)
            sorted[j] = sorted[j - 1]
        sorted[j] = value
    }
}

function median(sorted, n) {
    return (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
}

# The highest rank k for which the kth lowest and highest of n values hold the median 95% of the
# time, by the binomial distribution. Below six values it is their range.
function interval_rank(n,    k, term, tail) {
    term = tail = 0.5 ^ n
    for (k = 1; (tail += (term *= (n - k + 1) / k)) <= 0.025; k++)
        ;
    return k
}

{
    if (!rounds[$1]++)
        names[++contenders] = $1
    untraced["", NR] = base = ($3 + $4) / 2
    effect[$1, rounds[$1]] = mode == "lost" ? 100 * (1 - $2 / base) : $2 - base
    cpu_ns[$1] += $5
    elapsed_us[$1] += $6
}

END {
    n = rounds[names[1]]
    k = interval_rank(n)
    printf "  %-34s %9s  %-22s %s\n", "", "median", n < 6 ? "range" : "95% interval", "tracer's CPU"
    for (i = 1; i <= contenders; i++) {
        name = names[i]
        sort_into(sorted, effect, name, n)
        printf "  %-34s %9.1f  %-22s %.1f%%\n", name, median(sorted, n),
            sprintf("%.1f to %.1f", sorted[k], sorted[n + 1 - k]), cpu_ns[name] / elapsed_us[name] / 10
        print name "\t" median(sorted, n) "\t" sorted[k] >medians
    }
    sort_into(sorted, untraced, "", NR)
    printf "  untraced: %.0f; %d rounds\n", median(sorted, NR), n
}

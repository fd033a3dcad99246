# shellcheck shell=bash
# What the benchmarks of serve share. Source lib.bash first.

remove_cgroups() {
    find "$PARENT" -depth -type d -exec rmdir {} + 2>/dev/null
}

# Makes $PARENT in the hierarchy of the cpu controller, and removes it at the end.
make_parent_cgroup() {
    local mount
    mount=$(findmnt -n -f -o TARGET -t cgroup -O cpu || findmnt -n -f -o TARGET -t cgroup2)
    PARENT=$mount/tidemark-bench-$$
    mkdir "$PARENT"
    trap 'finish; wait_until remove_cgroups' EXIT
}

# start_serve ARG...: as $TRACER, on loopback.
start_serve() {
    spawn "$TIDEMARK" serve --listen 127.0.0.1:0 "$@" 2>"$TMP/serve.err"
    # shellcheck disable=SC2034 # for the benchmarks
    TRACER=$PID
    wait_until grep -qs serving "$TMP/serve.err"
    URL=$(grep -o 'http://.*' "$TMP/serve.err")
}

# scrape [CURL_OPTION...]
scrape() {
    curl --noproxy '*' --silent --show-error --fail --output "$TMP/metrics" "$@" "$URL"
}

# metric NAME: its value in the last scrape.
metric() {
    sed -n "s/^$1 //p" "$TMP/metrics"
}

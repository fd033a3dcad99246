#!/bin/sh
# packages.sh check|install PACKAGE...: names, or installs, the Debian packages that are missing.
set -eu
action=$1
shift

# Other distributions name their packages differently: there the compiler says what it lacks.
command -v dpkg-query >/dev/null || exit 0

installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
missing=$(printf '%s\n' "$@" | sort -u | while read -r package; do
    echo "$installed" | grep -qxF "installed $package" || printf ' %s' "$package"
done)
[ -n "$missing" ] || exit 0

if [ "$action" = check ] || [ "$(id -u)" != 0 ]; then
    echo "missing packages; install them with: sudo apt-get install$missing" >&2
    exit 1
fi
echo "installing:$missing" >&2
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
# shellcheck disable=SC2086 # a list of names
apt-get install -y -qq -o DPkg::Lock::Timeout=300 --no-install-recommends $missing >/dev/null

#!/bin/sh
# build.sh VERSION WORK OUT: makes a package in OUT from what `make install` has put in WORK/root.
set -eu
umask 022
version=$1
work=$2
root=$work/root
doc=$root/usr/share/doc/tidemark
maintainer="${DEBFULLNAME:-The tidemark authors} <${DEBEMAIL:-tidemark@example.org}>"
architecture=$(dpkg --print-architecture)
package=$3/tidemark_${version}_$architecture.deb
: "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct 2>/dev/null || date +%s)}"
export SOURCE_DATE_EPOCH

strip --remove-section=.comment --remove-section=.note "$root/usr/bin/tidemark"
gzip -9n "$root"/usr/share/man/man1/*.1
install -m 644 LICENSE "$doc/copyright"
[ ! -e CHANGELOG.md ] || gzip -9n <CHANGELOG.md >"$doc/NEWS.md.gz"
gzip -9n >"$doc/changelog.gz" <<END
tidemark ($version) unstable; urgency=medium

  * Version $version. NEWS.md.gz lists what changed.

 -- $maintainer  $(date -uR -d "@$SOURCE_DATE_EPOCH")
END

# dpkg-shlibdeps runs only in a source package.
mkdir "$work/debian" "$root/DEBIAN"
echo 'Source: tidemark' >"$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/tidemark)

cat - packaging/deb/control >"$root/DEBIAN/control" <<END
Package: tidemark
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size "$root" | cut -f 1)
Depends: ${depends#shlibs:Depends=}
END
install packaging/deb/postinst packaging/deb/prerm packaging/deb/postrm "$root/DEBIAN"
(cd "$root" && find lib usr -type f | LC_ALL=C sort | xargs md5sum >DEBIAN/md5sums)
chmod -R u+w,go=rX "$root"
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
printf '  %-6s %s\n' DEB "$package"

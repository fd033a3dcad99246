/*
 * Linked only into the static binary. To look up a name, glibc would load the modules that the
 * host's nsswitch.conf lists, which belong to another glibc and can crash this one. These two are
 * built in. The linker warns of such look-ups all the same.
 */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_name_services(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("group", "files");
    __nss_configure_lookup("initgroups", "files");
    __nss_configure_lookup("services", "files");
    __nss_configure_lookup("protocols", "files");
    __nss_configure_lookup("hosts", "files dns");
}

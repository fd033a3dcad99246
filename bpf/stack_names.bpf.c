/* The kernel names its own addresses. Reading all of /proc/kallsyms costs more than most profiles.
 */
#include "core.h"

/* "name", "name [module]", or the address in hexadecimal. */
char stack_name[256];

SEC("raw_tp")
int stack_name_address(u64 *address)
{
    u64 argument = *address;

    bpf_snprintf(stack_name, sizeof(stack_name), "%ps", &argument, sizeof(argument));
    return 0;
}

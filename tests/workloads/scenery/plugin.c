/* A library that is built twice, alike but for the name of its one function. */
static void NAME(void (*work)(void))
{
    work();
    __asm__ volatile("" ::: "memory");
}

void (*const entry)(void (*)(void)) = NAME;

#include "views/top/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <term.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/stop.h"

#define MAX_MESSAGES 50
#define ESCAPE_DELAY_MS 50

static SCREEN *screen;
static FILE *keyboard;

/* The source logs from its own thread. */
static pthread_mutex_t messages_lock = PTHREAD_MUTEX_INITIALIZER;
static char messages[MAX_MESSAGES][512];
static size_t message_count;
static size_t messages_taken;

static const int fatal_signals[] = {SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,
                                    SIGSEGV, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGSYS};
static struct sigaction previous_actions[COUNT_OF(fatal_signals)];

int terminal_check(void)
{
    const char *name = getenv("TERM");
    int found = 0;
    bool capable;

    if (!isatty(STDOUT_FILENO))
        return fail_usage("top needs a terminal: for a file or a pipe, use 'tidemark stat'");
    if (setupterm(NULL, STDOUT_FILENO, &found) == ERR)
        return fail("there is no terminfo entry for TERM=%s: try TERM=xterm, or install "
                    "ncurses-base",
                    name ? name : "");
    capable = cursor_address != NULL;
    del_curterm(cur_term);
    return capable ? 0 : fail("TERM=%s cannot move the cursor: use 'tidemark stat'", name);
}

static void keep_message(const char *message)
{
    pthread_mutex_lock(&messages_lock);
    snprintf(messages[message_count++ % MAX_MESSAGES], sizeof(*messages), "%s", message);
    pthread_mutex_unlock(&messages_lock);
}

bool terminal_take_message(char *buffer, size_t size)
{
    bool is_new;

    pthread_mutex_lock(&messages_lock);
    is_new = messages_taken != message_count;
    if (is_new)
        snprintf(buffer, size, "%s", messages[(message_count - 1) % MAX_MESSAGES]);
    messages_taken = message_count;
    pthread_mutex_unlock(&messages_lock);
    return is_new;
}

static void restore_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &previous_actions[i], NULL);
}

/* endwin() is not safe in a handler, but the process is ending, and a raw terminal is worse. */
static void on_fatal_signal(int number)
{
    restore_signals();
    endwin();
    raise(number);
}

static void catch_fatal_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &previous_actions[i]);
        if (previous_actions[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    }
}

/* Standard input may be the recording, so keys come from the terminal that the screen is on. */
static FILE *open_keyboard(void)
{
    bool readable = (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDWR;

    return readable ? fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "r")
                    : fopen("/dev/tty", "re");
}

int terminal_open(void)
{
    keyboard = open_keyboard();
    if (!keyboard)
        return fail("cannot read keys from the terminal: %m");
    screen = newterm(NULL, stdout, keyboard);
    if (!screen) {
        fclose(keyboard);
        return fail("cannot start ncurses on this terminal: try TERM=xterm");
    }
    log_redirect(keep_message);
    catch_fatal_signals();
    atexit(terminal_close);
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    return 0;
}

void terminal_close(void)
{
    size_t first;

    if (!screen)
        return;
    endwin();
    restore_signals();
    /* The handlers that ncurses installed would use the freed screen. */
    signal(SIGTSTP, SIG_DFL);
    signal(SIGWINCH, SIG_DFL);
    delscreen(screen);
    screen = NULL;
    fclose(keyboard);
    log_redirect(NULL);

    pthread_mutex_lock(&messages_lock);
    first = message_count > MAX_MESSAGES ? message_count - MAX_MESSAGES : 0;
    if (first)
        log_note("%zu earlier messages were not kept", first);
    for (size_t i = first; i < message_count; i++)
        log_note("%s", messages[i % MAX_MESSAGES]);
    pthread_mutex_unlock(&messages_lock);
}

bool terminal_wait(int timeout_ms)
{
    struct pollfd fds[] = {{fileno(keyboard), POLLIN}, {stop_fd(), POLLIN}};

    poll(fds, COUNT_OF(fds), timeout_ms);
    return !(fds[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

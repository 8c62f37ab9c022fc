/* Runs one command on a private copy of Jericho's libfrotz, and survives whatever it does.
 *
 * Frotz trusts its story file, and old stories have bugs that a player can reach. So this replaces
 * Jericho's `step` with a loop that counts instructions, checks the machine's registers, catches
 * fatal signals and keeps the game away from the file system. After a failure the caller puts the
 * library's variables and the game's memory back as they were: see machine.py.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/getsect.h>
#else
#include <link.h>
#include <sys/syscall.h>
#endif

enum { OK, HALTED, CRASHED };
enum { READ_LINE = 228, READ_KEY = 246, STACK_WORDS = 1024, FRAME_WORDS = 32, LINE_BYTES = 200 };
enum { HEADER_BYTES = 64, FLAGS_BYTE = 0x11, STUCK_CPU_SECONDS = 2 };

typedef void (*Opcode)(void);
typedef struct {
    int options[15];
    char *story_file, *story_name, *story_base, *script_name; /* and more */
} Setup;

/* What is used of libfrotz, under its own names. */
#define VARIABLES(X)                                                                               \
    X(uint8_t *, zmp) X(uint8_t *, pcp) X(uint16_t *, sp) X(uint16_t *, fp) X(uint16_t, stack)     \
    X(long, story_size) X(uint8_t, h_version) X(uint16_t, h_flags) X(uint8_t, next_opcode)         \
    X(uint16_t, zargs) X(int, zargc) X(int, emulator_halted) X(char, next_action) X(char, world)   \
    X(int, ostream_script) X(int, use_squetzal) X(uint8_t *, save_buff) X(Setup, f_setup)          \
    X(uint16_t, h_globals) X(uint16_t, h_dynamic_size) X(uint16_t, frame_count)                    \
    X(uint16_t, h_objects)                                                                         \
    X(Opcode, op0_opcodes) X(Opcode, op1_opcodes) X(Opcode, var_opcodes) X(Opcode, ext_opcodes)
#define FUNCTIONS(X)                                                                               \
    X(void, z_read, void) X(void, z_save, void)                                                    \
    X(void, z_restore, void) X(void, branch, int) X(void, store, uint16_t)                         \
    X(void, restart_header, void) X(void, split_window, uint16_t) X(void, script_open, void)       \
    X(void, script_close, void) X(void, print_string, const char *)                                \
    X(char *, dumb_get_screen, void) X(void, dumb_clear_screen, void)                              \
    X(char *, clean_observation, char *) X(int, victory, void) X(int, game_over, void)             \
    X(short, get_score, void) X(void, get_special_ram, uint8_t *) X(int, get_special_ram_size, void)

/* What Python sees of a machine. */
typedef struct {
    char *variables; /* all that libfrotz can write of itself */
    size_t variables_size;
    uint8_t *save_slot;
    long has_save, wrote_save, instructions;
    long watched, returns; /* an address, and how often a routine returned to it in the last run */
} Shared;

typedef struct {
    Shared shared;
#define VARIABLE(type, name) type *name;
#define FUNCTION(type, name, argument) type (*name)(argument);
    VARIABLES(VARIABLE) FUNCTIONS(FUNCTION)
    char script_name[LINE_BYTES];
    volatile int script_is_open;
    sigjmp_buf escape;
} Machine;

static pthread_key_t running; /* a thread's machine; unlike __thread, it never allocates when read */
static const int FATAL[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
static struct sigaction earlier[NSIG];

static Machine *current(void) { return pthread_getspecific(running); }
static void crash(void) { siglongjmp(current()->escape, 1); }

/* ---- Signals ---- */

static void on_signal(int number, siginfo_t *info, void *context) {
    if (current()) crash();
    /* It is not ours, so it goes where it would have gone. */
    if (earlier[number].sa_flags & SA_SIGINFO) {
        earlier[number].sa_sigaction(number, info, context);
    } else {
        sigaction(number, &earlier[number], NULL);
        raise(number);
    }
}

static void catch_signals(void) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    pthread_key_create(&running, NULL);
    for (size_t i = 0; i < sizeof FATAL / sizeof *FATAL; i++) sigaction(FATAL[i], &action, &earlier[FATAL[i]]);
}

/* One instruction can loop for ever too, on a broken object tree. Only a clock can catch that. */
#ifdef __linux__
static int start_alarm(void) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGBUS};
    struct itimerspec limit = {.it_value.tv_sec = STUCK_CPU_SECONDS};
    int timer;
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif
    event.sigev_notify_thread_id = syscall(SYS_gettid);
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer)) return -1;
    syscall(SYS_timer_settime, timer, 0, &limit, NULL);
    return timer;
}
static void stop_alarm(int timer) { syscall(SYS_timer_delete, timer); }
#else
static int start_alarm(void) { return -1; }
static void stop_alarm(int timer) { (void)timer; }
#endif

/* ---- Instructions that are replaced ---- */

static void fail(Machine *m) { *m->h_version <= 3 ? m->branch(0) : m->store(0); }

static void save(void) {
    Machine *m = current();
    if (*m->zargc) return fail(m); /* of a table, to a file that the game names */
    m->z_save();
    m->shared.has_save = m->shared.wrote_save = 1;
}

static void restore(void) {
    Machine *m = current();
    if (*m->zargc || !m->shared.has_save) return fail(m);
    m->z_restore();
    /* Frotz does these after restoring from a file, but not from memory. */
    if (*m->h_version == 3) m->split_window(0);
    m->restart_header();
}

static void read_line(void) {
    Machine *m = current();
    /* Frotz appends the command to what the game has typed already, with no check of the size. */
    int typed = *m->h_version >= 5 ? (*m->zmp)[m->zargs[0] + 1] : 0;
    if (typed + strlen(m->next_action) > LINE_BYTES) crash();
    m->z_read();
}

static void input_stream(void) {
    Machine *m = current();
    if (m->zargs[0] == 1) m->print_string("Cannot open file\n");
}

static void no_sound(void) {}

/* ---- Running ---- */

/* Frotz takes the pending input for the name of any file that it opens. A transcript then goes
 * nowhere, and a recording is silently declined, because its file exists. */
static void name_no_file(Machine *m) { strcpy(m->next_action, "/dev/null\n"); }

/* The transcript is open only during a command, so that a machine at rest holds no handle. */
static void switch_script(Machine *m, int open) {
    uint16_t flags = *m->h_flags;
    uint8_t in_memory = (*m->zmp)[FLAGS_BYTE];
    m->script_is_open = 0;
    name_no_file(m);
    *m->ostream_script = 0;
    open ? m->script_open() : m->script_close();
    m->script_is_open = *m->ostream_script;
    *m->ostream_script = !open || m->script_is_open;
    *m->h_flags = flags;
    (*m->zmp)[FLAGS_BYTE] = in_memory;
}

#include "execute.h"

static int interpret(Machine *m, const char *line, long limit) {
    if (*m->ostream_script) switch_script(m, 1);
    strcpy(m->next_action, line);
    int outcome = execute(m, limit);
    if (outcome != OK) return outcome;
    strcpy(m->world, m->clean_observation(m->dumb_get_screen()));
    m->dumb_clear_screen();
    return OK;
}

static int attempt(Machine *m, const char *line, long limit) {
    volatile int outcome = CRASHED;
    m->shared.wrote_save = m->shared.instructions = m->shared.returns = 0;
    if (!sigsetjmp(m->escape, 0)) outcome = interpret(m, line, limit);
    if (m->script_is_open) switch_script(m, 0);
    return outcome;
}

#include "survey.h"

/* Play `line`, which ends in a newline and fits LINE_BYTES, in at most `limit` instructions.
 * With a `survey`, play its next few lines instead. */
int guard_run(Machine *m, const char *line, long limit, Survey *survey) {
    char spare[1 << 16]; /* for the handler, when it is the C stack that has overflowed */
    stack_t ours = {.ss_sp = spare, .ss_size = sizeof spare}, theirs;
    const int swapped = !sigaltstack(&ours, &theirs), timer = start_alarm();
    pthread_setspecific(running, m);
    const int outcome = survey ? continue_survey(m, survey, limit) : attempt(m, line, limit);
    stop_alarm(timer);
    pthread_setspecific(running, NULL);
    if (swapped) sigaltstack(&theirs, NULL);
    return outcome;
}

/* ---- Setting up ---- */

#ifdef __APPLE__
static void find_variables(Machine *m) {
    Dl_info library;
    dladdr(m->zmp, &library);
    m->shared.variables = (char *)getsegmentdata(library.dli_fbase, "__DATA", &m->shared.variables_size);
}
#else
static int visit_library(struct dl_phdr_info *library, size_t size, void *machine) {
    Machine *m = machine;
    uintptr_t start = 0, end = 0, fixed_end = 0, inside = (uintptr_t)m->zmp;
    (void)size;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &library->dlpi_phdr[i];
        uintptr_t from = library->dlpi_addr + part->p_vaddr, to = from + part->p_memsz;
        if (part->p_type == PT_GNU_RELRO) fixed_end = to;
        if (part->p_type == PT_LOAD && from <= inside && inside < to) start = from, end = to;
    }
    if (!end) return 0;
    if (fixed_end > start) start = fixed_end;
    m->shared.variables = (char *)start;
    m->shared.variables_size = end - start;
    return 1;
}
static void find_variables(Machine *m) { dl_iterate_phdr(visit_library, m); }
#endif

size_t guard_size(void) { return sizeof(Machine); }
size_t guard_shared_size(void) { return sizeof(Shared); }

/* Bind a zeroed machine to a loaded libfrotz. Returns the name of a missing symbol, if any. */
const char *guard_bind(Machine *m, void *library) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_signals);
#define BIND(type, name, ...) if (!(m->name = dlsym(library, #name))) return #name;
    VARIABLES(BIND) FUNCTIONS(BIND)
    find_variables(m);
    return NULL;
}

/* Take over a game that Jericho has just set up. It moves to `memory`, which has room for every
 * address that a game can name, so that a stray one reads the same on every run. */
void guard_adopt(Machine *m, uint8_t *memory) {
    memcpy(memory, *m->zmp, *m->story_size);
    *m->pcp = memory + (*m->pcp - *m->zmp);
    *m->zmp = memory;
    *m->use_squetzal = 1;
    *m->save_buff = m->shared.save_slot;
    /* Frotz's own has no room for this name, and old stories ask for a name only once. */
    m->f_setup->script_name = strcpy(m->script_name, "/dev/null");
    m->op0_opcodes[5] = m->ext_opcodes[0] = save;
    m->op0_opcodes[6] = m->ext_opcodes[1] = restore;
    m->ext_opcodes[10] = crash; /* undo, which follows a null pointer */
    m->var_opcodes[0x24] = read_line;
    m->var_opcodes[0x34] = input_stream;
    m->var_opcodes[0x35] = no_sound;
}

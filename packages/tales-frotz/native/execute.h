/* The instruction loop, included by guard.c.
 *
 * Nearly all of a game's time goes to a few dozen simple instructions. They are done here, with the
 * registers in local variables, exactly as Frotz does them; all others go to Frotz's own tables.
 */

#define WORD(at) ((uint16_t)(memory[at] << 8 | memory[(at) + 1]))
#define SET_WORD(at, word) (memory[at] = (word) >> 8, memory[(at) + 1] = (word))
#define GLOBAL(variable) ((uint16_t)(r->globals + 2 * ((variable) - 16)))
/* Variable 0 is the top of the stack, 1 to 15 are locals, and the rest are globals. */
#define PEEK(variable) ((variable) == 0 ? *sp : (variable) < 16 ? fp[-(variable)] : WORD(GLOBAL(variable)))
#define POKE(variable, word)                                                                       \
    if ((variable) == 0) *sp = (word);                                                             \
    else if ((variable) < 16) fp[-(variable)] = (word);                                            \
    else SET_WORD(GLOBAL(variable), word)
#define OPERAND(type)                                                                              \
    if ((type) & 2) variable = *pc++, args[count++] = PEEK(variable), sp += !variable;             \
    else if ((type) & 1) args[count++] = *pc++;                                                    \
    else args[count++] = pc[0] << 8 | pc[1], pc += 2
#define IF_OPERAND(type, more) if (((type) & 3) != 3) { OPERAND(type); more }
#define OPERANDS(types)                                                                            \
    IF_OPERAND(types >> 6, IF_OPERAND(types >> 4, IF_OPERAND(types >> 2, IF_OPERAND(types, ))))
/* The first operand as an object. One that can't exist is for Frotz to judge. */
#define OBJECT()                                                                                   \
    if ((uint16_t)(a - 1) >= (early ? 255 : 2000)) break;                                          \
    at = *m->h_objects + (early ? 62 + 9 * (a - 1) : 126 + 14 * (a - 1))
#define RELATIVE(which) (early ? memory[(uint16_t)(at + 4 + which)] : WORD((uint16_t)(at + 6 + 2 * which)))
#define STORE(result) { value = (result); goto store; }
#define BRANCH(condition) { value = (condition) != 0; goto branch; }
#define RETURN(result) { value = (result); goto leave; }

enum { PARENT, SIBLING, CHILD };
enum { ONE_OPERAND = 0x40, NO_OPERAND = 0x50 }; /* the others keep their places in var_opcodes */

typedef struct {
    uint8_t *memory, *pc;
    uint16_t *stack, *sp, *fp, *args, globals, dynamic_size;
    size_t story_size;
    int version, packing;
    long done;
} Registers;

/* The address of the object's first property whose number is at most `wanted`. */
static inline uint16_t find_property(const uint8_t *memory, uint16_t object, uint16_t wanted, int early) {
    uint16_t at = WORD((uint16_t)(object + (early ? 7 : 12)));
    for (at += 1 + 2 * memory[at]; (memory[at] & (early ? 0x1f : 0x3f)) > wanted;) {
        const int size = memory[at++];
        at += 1 + (early ? size >> 5 : size < 0x80 ? size >> 6 : (memory[at] & 0x3f) ?: 64);
    }
    return at;
}

/* Do one instruction, or return 0 if the game has broken a rule. */
static inline __attribute__((always_inline)) int perform(Machine *m, Registers *r, const uint8_t opcode) {
    uint8_t *const memory = r->memory, *pc = r->pc, variable;
    uint16_t *const stack = r->stack, *const args = r->args, *sp = r->sp, *fp = r->fp, value, at;
    const int early = r->version <= 3;
    int count = 0, instruction, discards = 0, offset;
    if (opcode < 0x80) {
        OPERAND(opcode & 0x40 ? 2 : 1);
        OPERAND(opcode & 0x20 ? 2 : 1);
        instruction = opcode & 0x1f;
    } else if (opcode < 0xb0) {
        OPERAND(opcode >> 4);
        instruction = ONE_OPERAND + (opcode & 0x0f);
    } else if (opcode < 0xc0) {
        instruction = NO_OPERAND + (opcode & 0x0f);
    } else {
        const uint8_t first = *pc++, second = opcode == 0xec || opcode == 0xfa ? *pc++ : 0xff;
        OPERANDS(first)
        OPERANDS(second)
        instruction = opcode - 0xc0;
    }
    const uint16_t a = args[0], b = args[1];

    switch (instruction) {
    case 0x01: BRANCH((count > 1 && a == b) || (count > 2 && a == args[2]) || (count > 3 && a == args[3]))
    case 0x02: BRANCH((int16_t)a < (int16_t)b)
    case 0x03: BRANCH((int16_t)a > (int16_t)b)
    case 0x04: value = PEEK(a) - 1; POKE(a, value); BRANCH((int16_t)value < (int16_t)b)
    case 0x05: value = PEEK(a) + 1; POKE(a, value); BRANCH((int16_t)value > (int16_t)b)
    case 0x06: OBJECT(); BRANCH(RELATIVE(PARENT) == b)
    case 0x07: BRANCH((a & b) == b)
    case 0x08: STORE(a | b)
    case 0x09: STORE(a & b)
    case 0x0a:
        if (b > (early ? 31 : 47)) break;
        OBJECT();
        BRANCH(memory[(uint16_t)(at + b / 8)] & 0x80 >> (b & 7))
    case 0x0d: POKE(a, b); goto next;
    case 0x0f: at = a + 2 * b; STORE(WORD(at))
    case 0x10: STORE(memory[(uint16_t)(a + b)])
    case 0x11: case 0x12:
        OBJECT();
        m->shared.instructions = r->done; /* a broken list has no end */
        at = find_property(memory, at, b, early);
        variable = memory[at++];
        if ((variable & (early ? 0x1f : 0x3f)) != b)
            STORE(instruction == 0x12 ? 0 : WORD((uint16_t)(*m->h_objects + 2 * (b - 1))))
        if (instruction == 0x12) STORE(at + (!early && variable & 0x80))
        STORE(variable & (early ? 0xe0 : 0xc0) ? WORD(at) : memory[at])
    case 0x14: STORE(a + b)
    case 0x15: STORE(a - b)
    case 0x16: STORE((uint32_t)a * b)
    case 0x17: if ((int16_t)b > 0) STORE((int16_t)a / (int16_t)b) break;
    case 0x21: /* a write to the header, or past the writable memory, is for Frotz to judge */
        at = a + 2 * b;
        if (at < HEADER_BYTES || at + 1 >= r->dynamic_size) break;
        SET_WORD(at, args[2]);
        goto next;
    case 0x22:
        at = a + b;
        if (at < HEADER_BYTES || at >= r->dynamic_size) break;
        memory[at] = args[2];
        goto next;
    case 0x28: *--sp = a; goto next;
    case ONE_OPERAND + 0x0: BRANCH(a == 0)
    case ONE_OPERAND + 0x1: case ONE_OPERAND + 0x2:
        OBJECT();
        value = instruction == ONE_OPERAND + 0x1 ? RELATIVE(SIBLING) : RELATIVE(CHILD);
        variable = *pc++;
        sp -= !variable;
        POKE(variable, value);
        BRANCH(value)
    case ONE_OPERAND + 0x3: OBJECT(); STORE(RELATIVE(PARENT))
    case ONE_OPERAND + 0x5: value = PEEK(a) + 1; POKE(a, value); goto next;
    case ONE_OPERAND + 0x6: value = PEEK(a) - 1; POKE(a, value); goto next;
    case ONE_OPERAND + 0xb: RETURN(a)
    case ONE_OPERAND + 0xc: pc += (int16_t)a - 2; goto next;
    case NO_OPERAND + 0x0: RETURN(1)
    case NO_OPERAND + 0x1: RETURN(0)
    case NO_OPERAND + 0x8: RETURN(*sp++)
    case 0x1a: case 0x39: case 0x3a: discards = 1; /* fall through */
    case 0x19: case 0x20: case 0x2c: case ONE_OPERAND + 0x8:
        if (a == 0) break;
        sp -= 4;
        sp[3] = (pc - memory) >> 9, sp[2] = (pc - memory) & 0x1ff, sp[1] = fp - stack - 1;
        fp = sp;
        ++*m->frame_count;
        pc = memory + ((size_t)a << r->packing);
        const int locals = *pc++;
        if (locals > 15 || count == 0) return 0;
        fp[0] = (count - 1) | locals << 8 | discards << 12;
        for (int i = 1; i <= locals; i++) {
            value = 0;
            if (r->version <= 4) value = pc[0] << 8 | pc[1], pc += 2;
            *--sp = i < count ? args[i] : value;
        }
        goto next;
    }

    *m->pcp = pc, *m->sp = sp, *m->fp = fp, *m->zargc = count, m->shared.instructions = r->done;
    if (instruction >= NO_OPERAND) m->op0_opcodes[instruction - NO_OPERAND]();
    else if (instruction >= ONE_OPERAND) m->op1_opcodes[instruction - ONE_OPERAND]();
    else m->var_opcodes[instruction]();
    pc = *m->pcp, sp = *m->sp, fp = *m->fp;
    if (instruction == READ_LINE - 0xc0 || instruction == READ_KEY - 0xc0) name_no_file(m);
    m->script_is_open = *m->ostream_script;
    if (*m->emulator_halted) return 0;
    goto next;

branch:
    variable = *pc++;
    offset = variable & 0x3f;
    if (!(variable & 0x40)) offset = (offset - (offset & 0x20 ? 0x40 : 0)) * 256 + *pc++;
    if (value != variable >> 7) goto next;
    if (offset != 0 && offset != 1) {
        pc += offset - 2;
        goto next;
    }
    value = offset;
leave:
    if (sp > fp || fp + 4 > stack + STACK_WORDS) return 0;
    discards = fp[0] >> 12;
    pc = memory + ((size_t)fp[3] << 9 | fp[2]);
    sp = fp + 4;
    fp = stack + 1 + fp[1];
    --*m->frame_count;
    if ((size_t)(pc - memory) >= r->story_size) return 0;
    if (pc - memory == m->shared.watched) m->shared.returns++;
    if (discards) goto next;
store:
    variable = *pc++;
    sp -= !variable;
    POKE(variable, value);
next:
    if (sp != r->sp && (size_t)(sp - stack - FRAME_WORDS) > STACK_WORDS - FRAME_WORDS) return 0;
    if (fp != r->fp && (size_t)(fp - stack - FRAME_WORDS) > STACK_WORDS - FRAME_WORDS) return 0;
    if ((size_t)(pc - memory) >= r->story_size) return 0;
    r->pc = pc, r->sp = sp, r->fp = fp;
    return 1;
}

/* One copy of `perform` for each opcode lets the compiler do the decoding, and a jump at the end of
 * each lets the processor guess the next. */
#define SIXTEEN(X, h) X(h##0) X(h##1) X(h##2) X(h##3) X(h##4) X(h##5) X(h##6) X(h##7)              \
                      X(h##8) X(h##9) X(h##a) X(h##b) X(h##c) X(h##d) X(h##e) X(h##f)
#define FOUR(X, a, b, c, d) SIXTEEN(X, 0x##a) SIXTEEN(X, 0x##b) SIXTEEN(X, 0x##c) SIXTEEN(X, 0x##d)
#define OPCODES(X) FOUR(X, 0, 1, 2, 3) FOUR(X, 4, 5, 6, 7) FOUR(X, 8, 9, a, b) FOUR(X, c, d, e, f)
#define LABEL(opcode) &&do_##opcode,
#define CASE(opcode)                                                                               \
    do_##opcode: if ((opcode == READ_LINE || opcode == READ_KEY) && r.done) goto waiting;          \
    if (!perform(m, &r, opcode)) goto halted;                                                      \
    if (++r.done > limit) goto halted;                                                             \
    goto *labels[*r.pc++];

/* Run from the pending read to the next one. */
static __attribute__((noinline)) int execute(Machine *m, long limit) {
    const int version = *m->h_version;
    Registers r = {*m->zmp, *m->pcp, m->stack, *m->sp, *m->fp, m->zargs, *m->h_globals, *m->h_dynamic_size,
                   *m->story_size, version, version <= 3 ? 1 : version <= 5 ? 2 : 3, 0};
    static const void *const labels[] = {OPCODES(LABEL)};
    goto *labels[*m->next_opcode];
    OPCODES(CASE)
halted:
    return (m->shared.instructions = r.done) > limit ? CRASHED : HALTED;
waiting:
    *m->pcp = r.pc, *m->sp = r.sp, *m->fp = r.fp, *m->next_opcode = r.pc[-1], m->shared.instructions = r.done;
    return OK;
}

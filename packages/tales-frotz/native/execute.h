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
#define OPERANDS(types)                                                                            \
    for (int shift = 6; shift >= 0 && ((types) >> shift & 3) != 3; shift -= 2) { OPERAND((types) >> shift); }
#define STORE(result) { value = (result); goto store; }
#define BRANCH(condition) { value = (condition) != 0; goto branch; }
#define RETURN(result) { value = (result); goto leave; }

enum { ONE_OPERAND = 0x40, NO_OPERAND = 0x50 }; /* the others keep their places in var_opcodes */

typedef struct {
    uint8_t *memory, *pc;
    uint16_t *stack, *sp, *fp, *args, globals, dynamic_size;
    size_t story_size;
    int version, packing;
} Registers;

/* Do one instruction, or return 0 if the game has broken a rule. */
static inline __attribute__((always_inline)) int perform(Machine *m, Registers *r, const uint8_t opcode) {
    uint8_t *const memory = r->memory, *pc = r->pc, variable;
    uint16_t *const stack = r->stack, *const args = r->args, *sp = r->sp, *fp = r->fp, value, at;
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
    case 0x07: BRANCH((a & b) == b)
    case 0x08: STORE(a | b)
    case 0x09: STORE(a & b)
    case 0x0d: POKE(a, b); goto next;
    case 0x0f: at = a + 2 * b; STORE(WORD(at))
    case 0x10: STORE(memory[(uint16_t)(a + b)])
    case 0x14: STORE(a + b)
    case 0x15: STORE(a - b)
    case 0x16: STORE((uint32_t)a * b)
    case 0x21: /* a write to the header, or past the writable memory, is for Frotz to judge */
        at = a + 2 * b;
        if (at < HEADER_BYTES || at + 1 >= r->dynamic_size) break;
        SET_WORD(at, args[2]);
        goto next;
    case 0x28: *--sp = a; goto next;
    case ONE_OPERAND + 0x0: BRANCH(a == 0)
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

    *m->pcp = pc, *m->sp = sp, *m->fp = fp, *m->zargc = count;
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
    if (discards) goto next;
store:
    variable = *pc++;
    sp -= !variable;
    POKE(variable, value);
next:
    r->pc = pc, r->sp = sp, r->fp = fp;
    return 1;
}

/* One copy of `perform` for each opcode lets the compiler do the decoding. */
#define CASES_1(opcode) case opcode: if (!perform(m, &r, opcode)) return HALTED; break;
#define CASES_4(from) CASES_1(from) CASES_1(from + 1) CASES_1(from + 2) CASES_1(from + 3)
#define CASES_16(from) CASES_4(from) CASES_4(from + 4) CASES_4(from + 8) CASES_4(from + 12)
#define CASES_64(from) CASES_16(from) CASES_16(from + 16) CASES_16(from + 32) CASES_16(from + 48)

/* Run from the pending read to the next one. */
static __attribute__((noinline)) int execute(Machine *m, long limit) {
    const int version = *m->h_version;
    Registers r = {*m->zmp, *m->pcp, m->stack, *m->sp, *m->fp, m->zargs, *m->h_globals, *m->h_dynamic_size,
                   *m->story_size, version, version <= 3 ? 1 : version <= 5 ? 2 : 3};
    uint8_t opcode = *m->next_opcode;
    long done = 0;
    do {
        switch (opcode) { CASES_64(0) CASES_64(64) CASES_64(128) CASES_64(192) }
        if ((size_t)(r.sp - r.stack - FRAME_WORDS) > STACK_WORDS - FRAME_WORDS) return HALTED;
        if ((size_t)(r.fp - r.stack - FRAME_WORDS) > STACK_WORDS - FRAME_WORDS) return HALTED;
        if ((size_t)(r.pc - r.memory) >= r.story_size) return HALTED;
        if ((m->shared.instructions = ++done) > limit) return CRASHED;
        opcode = *r.pc++;
    } while (opcode != READ_LINE && opcode != READ_KEY);
    *m->pcp = r.pc, *m->sp = r.sp, *m->fp = r.fp, *m->next_opcode = opcode;
    return OK;
}

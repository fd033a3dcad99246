#include "jvm/hotspot/x86.h"

#include <string.h>

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8
#define VECTOR 0x800

/*
 * What follows each opcode, sixteen to a row:
 *   .  nothing     b  a byte         w  two bytes    z  four bytes, or two after prefix 66
 *   m  ModRM       B  ModRM, byte    Z  ModRM, z     v  z, or eight bytes if wide
 *   a  an address  t  ModRM, and an immediate for TEST only       !  not an instruction
 */
static const char plain_forms[] = "mmmmbz!!mmmmbz!!"
                                  "mmmmbz!!mmmmbz!!"
                                  "mmmmbz!!mmmmbz!!"
                                  "mmmmbz!!mmmmbz!!"
                                  "!!!!!!!!!!!!!!!!"
                                  "................"
                                  "!!!m!!!!zZbB...."
                                  "bbbbbbbbbbbbbbbb"
                                  "BZ!Bmmmmmmmmmmmm"
                                  "..........!....."
                                  "aaaa....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "BBw.!!BZ!.w..b!."
                                  "mmmm!!!.mmmmmmmm"
                                  "bbbbbbbbzz!b...."
                                  "!.!!..tt......mm";

static const char forms_after_0f[] = "mmmm!.....!.!m!!"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmm!!!!mmmmmmmm"
                                     "......!.!!!!!!!!"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "zzzzzzzzzzzzzzzz"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBm!!...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmm!";

struct reader {
    const u8 *bytes;
    int at;
    int rex;
    bool narrow;
};

/* Past the longest instruction it gives zeros, and the length tells. */
static u8 next_byte(struct reader *reader)
{
    return reader->at++ < X86_LONGEST ? reader->bytes[reader->at - 1] : 0;
}

static i64 next_signed(struct reader *reader, int size)
{
    u64 value = 0, sign = size ? 1ULL << (8 * size - 1) : 0;

    for (int i = 0; i < size; i++)
        value |= (u64)next_byte(reader) << 8 * i;
    return (i64)((value ^ sign) - sign);
}

static int read_vector_opcode(struct reader *reader, u8 escape)
{
    int first = next_byte(reader);
    int map = escape == 0xc5 ? 1 : first & 7;

    reader->at += escape == 0x62 ? 2 : escape == 0xc4;
    return VECTOR | map << 8 | next_byte(reader);
}

static int read_opcode(struct reader *reader)
{
    static const u8 prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3};
    u8 byte;

    while (memchr(prefixes, byte = next_byte(reader), sizeof(prefixes)))
        reader->narrow |= byte == 0x66;
    if (byte >> 4 == 4) {
        reader->rex = byte;
        byte = next_byte(reader);
    }
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62)
        return read_vector_opcode(reader, byte);
    if (byte != 0x0f)
        return byte;
    byte = next_byte(reader);
    if (byte == 0x38 || byte == 0x3a)
        return (byte == 0x38 ? 0x200 : 0x300) | next_byte(reader);
    return 0x100 | byte;
}

static char form_of(int opcode)
{
    switch (opcode >> 8 & 7) {
    case 0:
        return opcode & VECTOR ? '!' : plain_forms[opcode];
    case 1:
        return forms_after_0f[opcode & 0xff];
    case 3:
        return 'B';
    default:
        return 'm';
    }
}

static int extend(const struct reader *reader, int bits, int rex_bit)
{
    return (bits & 7) | (reader->rex & rex_bit ? 8 : 0);
}

static void read_operands(struct reader *reader, struct instruction *instruction)
{
    int modrm = next_byte(reader), mode = modrm >> 6, base = modrm;
    bool indexed = false;

    instruction->reg = extend(reader, modrm >> 3, REX_R);
    if (mode == 3) {
        instruction->rm = extend(reader, modrm, REX_B);
        return;
    }
    if ((modrm & 7) == RSP) {
        base = next_byte(reader);
        indexed = extend(reader, base >> 3, REX_X) != RSP;
    }
    if (mode == 0 && (base & 7) == RBP) {
        reader->at += 4;
        return;
    }
    instruction->displacement = next_signed(reader, mode == 2 ? 4 : mode);
    if (!indexed)
        instruction->base = extend(reader, base, REX_B);
}

static int immediate_size(const struct reader *reader, const struct instruction *instruction,
                          char form)
{
    int operand = reader->narrow && !instruction->wide ? 2 : 4;

    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'z':
    case 'Z':
        return operand;
    case 'v':
        return instruction->wide ? 8 : operand;
    case 'a':
        return 8;
    case 't':
        return (instruction->reg & 7) > 1 ? 0 : instruction->opcode & 1 ? operand : 1;
    default:
        return 0;
    }
}

bool x86_decode(const u8 bytes[X86_LONGEST], struct instruction *instruction)
{
    struct reader reader = {bytes};
    int opcode = read_opcode(&reader);
    char form = form_of(opcode);

    *instruction = (struct instruction){
        .opcode = opcode,
        .wide = reader.rex & REX_W,
        .reg = extend(&reader, opcode, REX_B),
        .rm = NO_REGISTER,
        .base = NO_REGISTER,
    };
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        read_operands(&reader, instruction);
    instruction->immediate = next_signed(&reader, immediate_size(&reader, instruction, form));
    instruction->length = reader.at;
    return form != '!' && reader.at <= X86_LONGEST;
}

// Integer arithmetic, logic, moves and the picking of bits. Signed arithmetic wraps, by -fwrapv.
#include <initializer_list>

#include "lanewise.h"

namespace sim {
namespace {

template <class T> struct Twice;
template <> struct Twice<u16> { using Type = u32; };
template <> struct Twice<s16> { using Type = s32; };
template <> struct Twice<u32> { using Type = u64; };
template <> struct Twice<s32> { using Type = s64; };
template <> struct Twice<u64> { using Type = unsigned __int128; };
template <> struct Twice<s64> { using Type = __int128; };

// A GPU gives an unspecified value for a division by zero, which no kernel should be content with.
template <class T, bool Remainder>
void divide(Warp& warp, const Instruction& in) {
  auto *results = warp.operand<Word<T>>(in, 0), *a = warp.operand<Word<T>>(in, 1), *b = warp.operand<Word<T>>(in, 2);
  warp.for_active([&](int lane) {
    T x = a[lane], y = b[lane];
    if (y == 0) fail(IllegalInstruction, "integer division by zero");
    if (std::is_signed_v<T> && y == T(-1)) results[lane] = Remainder ? 0 : -x;  // the processor traps on the least x
    else results[lane] = Remainder ? x % y : x / y;
  });
}

// The operations in which the sign matters.
template <class T>
void define_ordered() {
  using Wide = Twice<T>::Type;
  auto type = name<T>;
  define(lanewise([](T a, T b) { return least(a, b); }), "min.%s", type);
  define(lanewise([](T a, T b) { return greatest(a, b); }), "max.%s", type);
  define(lanewise([](T a, T b) -> Predicate { return a < b; }), "setp.lt.%s", type);
  define(lanewise([](T a, T b) -> Predicate { return a <= b; }), "setp.le.%s", type);
  define(lanewise([](T a, T b) -> Predicate { return a > b; }), "setp.gt.%s", type);
  define(lanewise([](T a, T b) -> Predicate { return a >= b; }), "setp.ge.%s", type);
  define(lanewise([](T a, T b) -> T { return Wide(a) * b >> bits<T>; }), "mul.hi.%s", type);
  if constexpr (bits<T> < 64) {
    define(lanewise([](T a, T b) -> Wide { return Wide(a) * b; }), "mul.wide.%s", type);
    define(lanewise([](T a, T b, Wide c) -> Wide { return Wide(a) * b + c; }), "mad.wide.%s", type);
  }
  define({divide<T, false>, 3, bits<T> == 64 ? 7 : 0}, "div.%s", type);
  define({divide<T, true>, 3, bits<T> == 64 ? 7 : 0}, "rem.%s", type);

  auto shift = lanewise([](T a, u32 n) -> T { return n < bits<T> ? a >> n : a >> (bits<T> - 1) >> 1; });
  define(shift, "shr.%s", type);
  if (std::is_unsigned_v<T>) define(shift, "shr.b%d", bits<T>);

  if constexpr (bits<T> > 16)
    define(lanewise([](T a, u32 start, u32 length) -> T {
      start &= 0xff, length &= 0xff;
      if (length == 0) return 0;
      u32 above = bits<T> - least<u32>(start + length, bits<T>);
      T field = a << above;
      return start < bits<T> ? field >> (above + start) : field >> (bits<T> - 1) >> 1;
    }), "bfe.%s", type);
}

// The operations in which it does not. T is unsigned.
template <class T>
void define_plain() {
  using Signed = std::make_signed_t<T>;
  constexpr int n = bits<T>;
  for (char kind : {'u', 's'}) {
    define(lanewise([](T a, T b) -> T { return a + b; }), "add.%c%d", kind, n);
    define(lanewise([](T a, T b) -> T { return a - b; }), "sub.%c%d", kind, n);
    define(lanewise([](T a, T b) -> T { return a * b; }), "mul.lo.%c%d", kind, n);
    define(lanewise([](T a, T b, T c) -> T { return a * b + c; }), "mad.lo.%c%d", kind, n);
  }
  for (char kind : {'u', 's', 'b'}) {
    define(lanewise([](T a, T b) -> Predicate { return a == b; }), "setp.eq.%c%d", kind, n);
    define(lanewise([](T a, T b) -> Predicate { return a != b; }), "setp.ne.%c%d", kind, n);
  }
  for (char kind : {'u', 's', 'b', 'f'}) {
    define(lanewise([](T a) { return a; }), "mov.%c%d", kind, n);
    define(lanewise([](T a, T b, Predicate p) { return p ? a : b; }), "selp.%c%d", kind, n);
  }
  define(lanewise([](T a) -> T { return -a; }), "neg.s%d", n);
  define(lanewise([](Signed a) -> T { return a < 0 ? -a : a; }), "abs.s%d", n);
  define(lanewise([](T a) -> T { return ~a; }), "not.b%d", n);
  define(lanewise([](T a, T b) -> T { return a & b; }), "and.b%d", n);
  define(lanewise([](T a, T b) -> T { return a | b; }), "or.b%d", n);
  define(lanewise([](T a, T b) -> T { return a ^ b; }), "xor.b%d", n);
  define(lanewise([](T a, u32 by) -> T { return by < n ? a << by : 0; }), "shl.b%d", n);
  define_ordered<T>();
  define_ordered<Signed>();
}

template <class Whole, class Part>
void unpack(Warp& warp, const Instruction& in) {
  u32 halves[2][32];
  auto wholes = warp.operand<Whole>(in, 2);
  for (int lane = 0; lane < 32; lane++) halves[0][lane] = Part(wholes[lane]), halves[1][lane] = wholes[lane] >> bits<Part>;
  warp.write(in, 0, halves[0]);
  warp.write(in, 1, halves[1]);
}

// The operations on the bits of a word, which has two halves of type Part.
template <class T, class Part>
void define_bitwise() {
  constexpr int n = bits<T>;
  define(lanewise([](Part low, Part high) -> T { return T(high) << n / 2 | low; }), "pack.b%d", n);
  define({unpack<T, Part>, 3, n == 64 ? 4 : 0}, "unpack.b%d", n);
  define(lanewise([](T a) -> u32 { return __builtin_popcountll(a); }), "popc.b%d", n);
  define(lanewise([](T a) -> u32 { return a ? __builtin_clzll(a) - (64 - n) : n; }), "clz.b%d", n);
  define(lanewise([](T a) -> u32 { return a ? 63 - __builtin_clzll(a) : -1; }), "bfind.u%d", n);
  define(lanewise([](T a) -> u32 { return a ? __builtin_clzll(a) - (64 - n) : -1; }), "bfind.shiftamt.u%d", n);
  define(lanewise([](T a) {
    T reversed = 0;
    for (int i = 0; i < n; i++) reversed = reversed << 1 | (a >> i & 1);
    return reversed;
  }), "brev.b%d", n);
  define(lanewise([](T field, T base, u32 start, u32 length) -> T {
    start &= 0xff, length &= 0xff;
    if (start >= n) return base;
    T mask = (length < n ? (T(1) << length) - 1 : ~T(0)) << start;
    return (base & ~mask) | (field << start & mask);
  }), "bfi.b%d", n);
}

// The low three bits of the selector pick a byte of a and b. The fourth asks for its sign, eight times over.
inline u32 pick_byte(u32 a, u32 b, u32 selector) {
  u32 byte = (selector & 4 ? b : a) >> (selector & 3) * 8 & 0xff;
  return selector & 8 ? -(byte >> 7) & 0xff : byte;
}

template <class A, class B>
void define_dot(const char* types) {
  define(lanewise([](u32 a, u32 b, u32 sum) {
    auto product = [=](int shift) { return s32(A(a >> shift)) * s32(B(b >> shift)); };
    return sum + product(0) + product(8) + product(16) + product(24);
  }), "dp4a.%s", types);
}

[[gnu::constructor]] void define_integers() {
  define_plain<u16>();
  define_plain<u32>();
  define_plain<u64>();
  define_bitwise<u32, u16>();
  define_bitwise<u64, u32>();
  define_dot<u8, u8>("u32.u32");
  define_dot<u8, s8>("u32.s32");
  define_dot<s8, u8>("s32.u32");
  define_dot<s8, s8>("s32.s32");

  define(lanewise([](Predicate a) { return a & 1; }), "mov.pred");
  define(lanewise([](Predicate a) { return ~a & 1; }), "not.pred");
  define(lanewise([](Predicate a, Predicate b) { return a & b & 1; }), "and.pred");
  define(lanewise([](Predicate a, Predicate b) { return (a | b) & 1; }), "or.pred");
  define(lanewise([](Predicate a, Predicate b) { return (a ^ b) & 1; }), "xor.pred");

  define(lanewise([](u32 a, u32 b, u32 n) { return a >> n % 32 | b << 1 << (31 - n % 32); }), "shf.r.wrap.b32");
  define(lanewise([](u32 a, u32 b, u32 n) { return b << n % 32 | a >> 1 >> (31 - n % 32); }), "shf.l.wrap.b32");
  define(lanewise([](u32 a, u32 b, u32 n) -> u32 { return (u64(b) << 32 | a) >> least(n, 32u); }), "shf.r.clamp.b32");
  define(lanewise([](u32 a, u32 b, u32 n) -> u32 { return (u64(b) << 32 | a) << least(n, 32u) >> 32; }), "shf.l.clamp.b32");
  define(lanewise([](u32 a, u32 b, u32 s) {
    return pick_byte(a, b, s) | pick_byte(a, b, s >> 4) << 8 | pick_byte(a, b, s >> 8) << 16 | pick_byte(a, b, s >> 12) << 24;
  }), "prmt.b32");
  define(lanewise([](u32 a, u32 b, u32 c, u32 table) {
    auto row = [=](int i) { return -(table >> i & 1) & (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c); };
    return row(0) | row(1) | row(2) | row(3) | row(4) | row(5) | row(6) | row(7);
  }), "lop3.b32");
}

}  // namespace
}  // namespace sim

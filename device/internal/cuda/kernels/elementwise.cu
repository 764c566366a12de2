// Functions of one and of two elements.
#include "activation.cuh"
#include "bounds.cuh"
#include "strided.cuh"
#include "threads.cuh"

// The values are those of package backend. The activations follow ELU, from ReLU on.
enum UnaryOp {
  Abs, Sign, Recip, Sqrt, Rsqrt, Exp, Expm1, Log, Log1p, Sin, Cos, Asin, Acos, Atan, Tanh, Erf, Floor, Ceil, Round,
  Sigmoid, Softplus, ScaleAdd, Clamp, LeakyReLU, ELU,
};
enum BinaryOp {
  Add, Sub, Mul, Div, FloorDiv, Remainder, Pow, Minimum, Maximum, Atan2, And, Or, Xor,
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
};

struct UnaryArgs {
  Operand dst, x;
  i64 op;
  double alpha, beta;
  Walk walk;
};

DEVICE float apply(const UnaryArgs& a, float x) {
  float alpha = a.alpha, beta = a.beta;
  switch (a.op) {
    case Abs: return fabsf(x);
    case Sign: return (x > 0) - (x < 0);
    case Recip: return 1 / x;
    case Sqrt: return sqrtf(x);
    case Rsqrt: return 1 / sqrtf(x);
    case Exp: return expf(x);
    case Expm1: return expm1f(x);
    case Log: return logf(x);
    case Log1p: return log1pf(x);
    case Sin: return sinf(x);
    case Cos: return cosf(x);
    case Asin: return asinf(x);
    case Acos: return acosf(x);
    case Atan: return atanf(x);
    case Tanh: return tanhf(x);
    case Erf: return erff(x);
    case Floor: return floorf(x);
    case Ceil: return ceilf(x);
    case Round: return rintf(x);
    case Sigmoid: return 1 / (1 + expf(-x));
    case Softplus: return x > 20 ? x : log1pf(expf(x));
    case ScaleAdd: return x * alpha + beta;
    case Clamp: return x != x ? x : fminf(fmaxf(x, alpha), beta);
    case LeakyReLU: return x > 0 ? x : alpha * x;
    case ELU: return x > 0 ? x : alpha * expm1f(x);
    default: return activate(a.op - ELU, x);
  }
}

DEVICE i64 apply(const UnaryArgs& a, i64 x) { return a.op == Sign ? (x > 0) - (x < 0) : x < 0 ? 0 - (u64)x : x; }

template <class T>
DEVICE void unary(const UnaryArgs& a) {
  if (item() >= a.walk.count) return;
  auto at = a.walk.at<2>(item());
  T x;
  a.x.load(at.of[1], x);
  a.dst.store(at.of[0], apply(a, x));
}

KERNEL(unary_f32, UnaryArgs, MapThreads) { unary<float>(a); }
KERNEL(unary_i64, UnaryArgs, MapThreads) { unary<i64>(a); }

struct BinaryArgs {
  Operand dst, x, y;  // y.data is null if scalar takes its place
  i64 op;
  double scalar;
  Bounds bounds;  // for an integer divisor of zero
  Walk walk;
};

// Python's // and %: the quotient rounds down, so the remainder has the divisor's sign.
DEVICE float divide_down(int op, float x, float y) {
  float rest = fmodf(x, y), quotient = (x - rest) / y;
  if (rest != 0 && (rest < 0) != (y < 0)) rest += y, quotient -= 1;
  if (op == Remainder) return rest;
  if (y == 0) return x / y;
  if (quotient == 0) return copysignf(0.0f, x / y);
  return floorf(quotient) + (quotient - floorf(quotient) > 0.5f);  // it is whole but for rounding
}

DEVICE float apply(const BinaryArgs& a, float x, float y) {
  switch (a.op) {
    case Add: return x + y;
    case Sub: return x - y;
    case Mul: return x * y;
    case Div: return x / y;
    case Pow: return (float)pow((double)x, (double)y);  // powf misses some exact powers
    case Minimum: return x < y || x != x ? x : y;
    case Maximum: return x > y || x != x ? x : y;
    case Atan2: return atan2f(x, y);
    default: return divide_down(a.op, x, y);
  }
}

DEVICE i64 divide_down(int op, i64 x, i64 y) {
  if (y == -1) return op == Remainder ? 0 : 0 - (u64)x;  // dividing the least integer would overflow
  i64 quotient = x / y, rest = x - quotient * y;
  if (rest != 0 && (rest < 0) != (y < 0)) rest += y, quotient -= 1;
  return op == Remainder ? rest : quotient;
}

DEVICE i64 power(i64 base, i64 exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
  u64 result = 1;
  for (u64 square = base; exponent > 0; exponent /= 2, square *= square)
    if (exponent % 2) result *= square;
  return result;
}

DEVICE i64 apply(const BinaryArgs& a, i64 x, i64 y) {
  switch (a.op) {
    case Add: return (u64)x + y;
    case Sub: return (u64)x - y;
    case Mul: return (u64)x * y;
    case Pow: return power(x, y);
    case Minimum: return min(x, y);
    case Maximum: return max(x, y);
    case And: return x & y;
    case Or: return x | y;
    case Xor: return x ^ y;
  }
  if (y != 0) return divide_down(a.op, x, y);
  a.bounds.reject(0);
  return 0;
}

template <class T>
DEVICE bool compare(int op, T x, T y) {
  switch (op) {
    case Equal: return x == y;
    case NotEqual: return x != y;
    case Less: return x < y;
    case LessEqual: return x <= y;
    case Greater: return x > y;
    default: return x >= y;
  }
}

template <class T>
DEVICE void binary(const BinaryArgs& a) {
  if (item() >= a.walk.count) return;
  auto at = a.walk.at<3>(item());
  T x, y;
  a.x.load(at.of[1], x);
  if (a.y.data)
    a.y.load(at.of[2], y);
  else
    y = a.scalar;
  if (a.op >= Equal)
    a.dst.set_bits(at.of[0], compare(a.op, x, y));
  else
    a.dst.store(at.of[0], apply(a, x, y));
}

KERNEL(binary_f32, BinaryArgs, MapThreads) { binary<float>(a); }
KERNEL(binary_i64, BinaryArgs, MapThreads) { binary<i64>(a); }

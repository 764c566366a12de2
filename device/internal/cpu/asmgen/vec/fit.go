package main

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// fit returns the coefficients of the polynomial that is closest to f on [lo, hi], where weight says how much an
// error matters at each point. Least squares at Chebyshev's nodes comes close to the least maximum error.
func fit(degree int, lo, hi float64, f, weight func(x float64) float64) []float64 {
	const nodes = 256
	powers, targets := mat.NewDense(nodes, degree+1, nil), mat.NewVecDense(nodes, nil)
	for i := range nodes {
		x := (lo+hi)/2 + (hi-lo)/2*math.Cos(math.Pi*(float64(i)+0.5)/nodes)
		for j := range degree + 1 {
			powers.Set(i, j, weight(x)*math.Pow(x, float64(j)))
		}
		targets.SetVec(i, weight(x)*f(x))
	}
	var coefficients mat.VecDense
	if err := coefficients.SolveVec(powers, targets); err != nil {
		panic(err)
	}
	return coefficients.RawVector().Data
}

// split returns float32 numbers whose sum is x to that many times the precision, as far as x's own goes.
func split(x float64, terms int) []float64 {
	parts := make([]float64, terms)
	for i := range parts {
		parts[i] = float64(float32(x))
		x -= parts[i]
	}
	return parts
}

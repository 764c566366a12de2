// Package models declares what package pipeline needs of a model for each task. The folders below it hold the
// built-in families, and a model of your own needs only the same methods.
package models

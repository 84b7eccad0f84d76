"""The checks: one package a stage, one module a method."""

"""The one quadratic program that every SVM type reduces to, and its optimiser."""

"""RBF networks: f(x) = Σ a_j·ρ_j(x) + b, over Gaussians ρ_j around a few centres."""

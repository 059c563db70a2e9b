"""Learning theory: margins, capacity, Mercer's theorem and shattering."""

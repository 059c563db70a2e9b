"""Why a row got its decision values, in terms of the features that the user gave."""

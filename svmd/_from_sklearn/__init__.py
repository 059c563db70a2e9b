"""From a fitted scikit-learn model to an svmd file, in the caller's process.

Objects are known by the names of their classes, so scikit-learn is never imported here.
"""

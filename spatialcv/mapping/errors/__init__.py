"""The model of the error: how large it is likely to be, for a prediction or a mean of many."""

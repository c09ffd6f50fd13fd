"""From the score to the map: the model of the error, and predictions with intervals."""

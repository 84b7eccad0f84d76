"""Whether small changes to the inputs move the predictions."""

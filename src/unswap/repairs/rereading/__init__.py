"""Read a text for a classifier. Only its answer matters there, so these readings are bolder than a repair's."""

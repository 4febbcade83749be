"""The self-tuning model: schema, views, blend and explanation."""

"""The case language: schema, patterns, world, conversation, grade and proof. No I/O."""

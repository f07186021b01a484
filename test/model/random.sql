-- Random choices. All come from random(), so setseed() repeats them.

CREATE FUNCTION below(bound integer) RETURNS integer RETURN floor(random() * bound);

CREATE FUNCTION chance(probability float8) RETURNS boolean RETURN random() < probability;

-- Never picks a NULL, so a choice that the table's shape does not allow can be passed as one.
CREATE FUNCTION pick(VARIADIC choices anycompatiblearray) RETURNS anycompatible
LANGUAGE plpgsql AS $$
BEGIN
  choices := array_remove(choices, NULL);
  RETURN choices[1 + below(cardinality(choices))];
END $$;

CREATE FUNCTION maybe(probability float8, choice text) RETURNS text
RETURN CASE WHEN chance(probability) THEN choice END;

# A column added with a value for each row changes no other value, and misses no row.

setup
{
  CREATE FOREIGN TABLE h (id int OPTIONS (role 'key'), cp int OPTIONS (role 'checkpoint'), n int)
    SERVER asof;
  INSERT INTO h VALUES (1, 10, 0);
  INSERT INTO h VALUES (2, 10, 0);
}

teardown { DROP FOREIGN TABLE h; }

session a
step begin { BEGIN; }
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step a_insert { INSERT INTO h VALUES (3, 10, 1) ON CONFLICT DO NOTHING; }
step add { ALTER FOREIGN TABLE h ADD number serial; }
step read { SELECT string_agg(h::text, ' ' ORDER BY id) AS rows FROM h; }
step commit { COMMIT; }

session b
step b_insert { INSERT INTO h VALUES (3, 10, 2) ON CONFLICT DO NOTHING; }
step b_add { ALTER FOREIGN TABLE h ADD number serial; }
step b_add_constant { ALTER FOREIGN TABLE h ADD seven int DEFAULT 7; }
step b_rename { ALTER FOREIGN TABLE h RENAME number TO renamed; }
step compact { DO $$ BEGIN PERFORM asof.compact('h'); END $$; }

permutation begin a_insert b_insert commit read add read compact read
permutation snapshot compact add read commit read

# A snapshot from before the values fails rather than read NULLs. A constant holds for every snapshot.
permutation snapshot b_add read commit read
permutation snapshot b_add compact read commit
permutation b_add snapshot b_rename b_add_constant read commit

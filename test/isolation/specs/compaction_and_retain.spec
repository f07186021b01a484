# A compaction that uncovers something to prune does not deadlock with an UPDATE that waits for it.

setup
{
  CREATE FOREIGN TABLE h (id int OPTIONS (role 'key'), cp int OPTIONS (role 'checkpoint'), n int)
    SERVER asof;
  INSERT INTO h VALUES (1, 10, 0), (1, 20, 0), (1, 30, 0), (1, 40, 0);
}
setup
{
  DELETE FROM h WHERE cp = 40;
  ALTER FOREIGN TABLE h OPTIONS (retain '5');
}

teardown { DROP FOREIGN TABLE h; }

session first
step hold { BEGIN; UPDATE h SET n = n + 1; }
step commit { COMMIT; }

session upkeep
step compact { DO $$ BEGIN PERFORM asof.compact('h'); END $$; }

session second
step update { UPDATE h SET n = n + 1; }
step read { SELECT * FROM h WHERE cp = 30; }

permutation hold compact update(compact) commit read

# Merging and vacuum take nothing away from an older snapshot, and show it nothing new.

setup
{
  CREATE FOREIGN TABLE prices (
    id    integer   OPTIONS (role 'key'),
    cp    integer   OPTIONS (role 'checkpoint'),
    price integer,
    valid int4range OPTIONS (role 'valid')
  ) SERVER asof;
  INSERT INTO prices (id, cp, price) SELECT id, 10, hashint4(id) & 65535 FROM generate_series(1, 20000) id;
  INSERT INTO prices (id, cp, price) SELECT id, 20, 2 FROM generate_series(2, 20000, 2) id;
  INSERT INTO prices (id, cp, price) VALUES (1, 30, 3), (20000, 30, 3);
}

teardown { DROP FOREIGN TABLE prices; }

session reader
step repeatable_read { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot; }
step read_committed { BEGIN ISOLATION LEVEL READ COMMITTED; }
step count { SELECT count(*), max(cp) FROM prices; }
step look_up { SELECT cp, valid FROM asof.floor(NULL::prices, 20000, 99); }
step declare { DECLARE rows CURSOR FOR SELECT id, cp, valid FROM prices ORDER BY id, cp; }
step fetch_first { FETCH 2 FROM rows; }
step fetch_last { MOVE 29997 IN rows; FETCH ALL FROM rows; }
step own_write { INSERT INTO prices (id, cp, price) VALUES (20000, 50, 5); }
step own_compact { DO $$ BEGIN PERFORM asof.compact('prices'); END $$; }
step commit { COMMIT; }

session writer
step write { INSERT INTO prices (id, cp, price) VALUES (1, 40, 4), (20000, 40, 4); }
step compact { DO $$ BEGIN PERFORM asof.compact('prices'); END $$; }
step vacuum { VACUUM (TRUNCATE false); }

permutation repeatable_read count write compact vacuum count look_up commit count look_up

# Here the reader has nothing cached, and must find the replaced segments in storage.
permutation repeatable_read write compact vacuum look_up count commit

permutation read_committed declare fetch_first write compact vacuum count fetch_last commit
permutation read_committed declare own_write own_compact fetch_first look_up fetch_last commit

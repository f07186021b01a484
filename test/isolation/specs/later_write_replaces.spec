# With on_duplicate 'replace', a write that starts after another has committed wins, whatever is
# merged in between and whoever else is in flight.

setup
{
  CREATE FOREIGN TABLE prices (
    id    integer   OPTIONS (role 'key'),
    cp    integer   OPTIONS (role 'checkpoint'),
    price integer,
    valid int4range OPTIONS (role 'valid')
  ) SERVER asof OPTIONS (on_duplicate 'replace');
  INSERT INTO prices (id, cp, price) VALUES (1, 10, 0);
}

teardown { DROP FOREIGN TABLE prices; }

session slow
setup { BEGIN; }
step slow_other_key { INSERT INTO prices (id, cp, price) VALUES (2, 10, 0); }
step slow_write { INSERT INTO prices (id, cp, price) VALUES (1, 10, 50); }
step slow_update { UPDATE prices SET price = price + 100; }
step slow_more { DO $$ BEGIN FOR i IN 1..20 LOOP INSERT INTO prices VALUES (4, 10, i); END LOOP; END $$; }
step slow_commit { COMMIT; }
step slow_rollback { ROLLBACK; }

session quick
step write_1 { INSERT INTO prices (id, cp, price) VALUES (1, 10, 1); }
step write_2 { INSERT INTO prices (id, cp, price) VALUES (1, 10, 2); }
step write_other_key { INSERT INTO prices (id, cp, price) VALUES (3, 10, 0); }

session c
step compact { DO $$ BEGIN PERFORM asof.compact('prices'); END $$; }
step read { SELECT id, price FROM prices ORDER BY id; }

permutation slow_other_key write_1 compact write_2 compact read slow_commit read compact read

# What counts is when the write starts, not when its transaction did.
permutation slow_other_key write_1 compact slow_write slow_commit read compact read

# Merging the writes on both sides of one in flight must not make the older of them look newer.
permutation write_1 slow_write write_other_key compact read slow_commit read compact read
permutation slow_write write_other_key compact slow_commit write_2 read compact read
permutation write_1 slow_write write_other_key compact slow_rollback read compact read

# A transaction that has updated the later row does not bring its own back.
permutation slow_write write_1 slow_update slow_more slow_commit read

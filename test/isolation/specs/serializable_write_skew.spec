# Each transaction reads the key that the other writes. No serial order explains both commits.

setup
{
  CREATE FOREIGN TABLE prices (
    id    integer   OPTIONS (role 'key'),
    cp    integer   OPTIONS (role 'checkpoint'),
    price integer,
    valid int4range OPTIONS (role 'valid')
  ) SERVER asof;
  INSERT INTO prices (id, cp, price) VALUES (1, 10, 100), (2, 10, 100);
}

teardown { DROP FOREIGN TABLE prices; }

session a
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_scan { SELECT sum(price) FROM prices WHERE asof.at(valid, 20); }
step a_look_up { SELECT price FROM prices WHERE id = 2 AND valid @> 20; }
step a_floor { SELECT price FROM asof.floor(NULL::prices, 2, 20); }
step a_write { INSERT INTO prices (id, cp, price) VALUES (1, 20, 0); }
step a_commit { COMMIT; }

session b
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_scan { SELECT sum(price) FROM prices WHERE asof.at(valid, 20); }
step b_look_up { SELECT price FROM prices WHERE id = 1 AND valid @> 20; }
step b_floor { SELECT price FROM asof.floor(NULL::prices, 1, 20); }
step b_write { INSERT INTO prices (id, cp, price) VALUES (2, 20, 0); }
step b_commit { COMMIT; }

session c
step compact { DO $$ BEGIN PERFORM asof.compact('prices'); END $$; }

permutation a_scan b_scan a_write a_commit b_write b_commit
permutation a_look_up b_look_up a_write a_commit b_write b_commit
permutation a_floor b_floor a_write a_commit b_write b_commit
permutation a_look_up b_look_up a_write a_commit compact b_write b_commit

# Here b reads after a's write, which it cannot see.
permutation a_look_up a_write b_look_up a_commit b_write b_commit

# When only one of them reads, there is a serial order.
permutation a_look_up b_write b_commit a_write a_commit

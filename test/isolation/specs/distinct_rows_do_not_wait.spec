# Writers of different rows never wait for each other, even when their bounds overlap.

setup
{
  CREATE FOREIGN TABLE prices (
    id    integer   OPTIONS (role 'key'),
    cp    integer   OPTIONS (role 'checkpoint'),
    price integer,
    valid int4range OPTIONS (role 'valid')
  ) SERVER asof;
}

teardown { DROP FOREIGN TABLE prices; }

session a
setup { BEGIN; }
step a_insert { INSERT INTO prices (id, cp, price) VALUES (1, 10, 100), (3, 10, 100), (3, 30, 100); }
step a_commit { COMMIT; }

session b
setup { BEGIN; }
step b_other_key { INSERT INTO prices (id, cp, price) VALUES (2, 10, 200); }
step b_other_checkpoint { INSERT INTO prices (id, cp, price) VALUES (3, 20, 200); }
step b_commit { COMMIT; }

session c
step read { SELECT * FROM prices ORDER BY id, cp; }

permutation a_insert b_other_key b_other_checkpoint read b_commit read a_commit read

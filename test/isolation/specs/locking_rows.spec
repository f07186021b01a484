# FOR UPDATE keeps other changes out until the commit, and reads what it waited for.

setup
{
  CREATE FOREIGN TABLE h (id int OPTIONS (role 'key'), cp int OPTIONS (role 'checkpoint'), n int)
    SERVER asof;
  INSERT INTO h VALUES (1, 10, 0);
}

teardown { DROP FOREIGN TABLE h; }

session a
setup { BEGIN; }
step a_lock { SELECT n FROM h FOR UPDATE; }
step a_share { SELECT n FROM h FOR SHARE; }
step a_set { UPDATE h SET n = 1; }
step a_commit { COMMIT; }

session b
step b_lock { SELECT n FROM h FOR UPDATE; }
step b_nowait { SELECT n FROM h FOR UPDATE NOWAIT; }
step b_share { SELECT n FROM h FOR SHARE; }
step b_add { UPDATE h SET n = n + 10 RETURNING n; }

permutation a_lock b_add a_set a_commit
permutation a_lock b_nowait b_lock a_set a_commit
permutation a_share b_share b_add a_commit

# Two inserts that are each in order cannot together break the order. Readers never wait.

setup { DO $$ BEGIN PERFORM asof.create_object_catalog('objects'); END $$; }
teardown { DROP FOREIGN TABLE objects; }

session one
setup { BEGIN; }
step one_insert { SELECT asof.insert_object('objects', 1, ARRAY[(7,20,29,10,0,0,0)::asof.footer_entry]); }
step one_obsolete { SELECT asof.obsolete('objects', 7, 19); }
step one_commit { COMMIT; }
step one_rollback { ROLLBACK; }

session two
step two_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM objects; }
step two_insert { SELECT asof.insert_object('objects', 2, ARRAY[(7,10,19,10,0,0,0)::asof.footer_entry]); }
step two_read { SELECT asof.next_object_seq('objects'), array_agg(live) AS live FROM objects; }
step two_commit { COMMIT; }

permutation one_insert two_read two_insert one_commit two_read
permutation one_insert two_insert one_rollback two_read
permutation one_obsolete two_insert one_commit two_read
permutation two_repeatable one_insert one_commit two_insert two_commit two_read
permutation two_repeatable one_insert one_rollback two_insert two_commit two_read

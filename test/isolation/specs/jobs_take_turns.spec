# Two clients of one job never both apply a transaction, at any isolation level.

setup { DO $$ BEGIN PERFORM asof.new_job('j', '1', 'db', 'slot', 'publication'); END $$; }
teardown { DELETE FROM asof.jobs; }

session one
setup { BEGIN; }
step one_apply { DO $$ BEGIN PERFORM asof.record_commit('j', '0/10', '0/20', 1, now()); END $$; }
step one_commit { COMMIT; }
step one_rollback { ROLLBACK; }

session two
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT asof.already_applied('j', '0/10'); }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT asof.already_applied('j', '0/10'); }
step two_apply { DO $$ BEGIN PERFORM asof.record_commit('j', '0/10', '0/20', 2, now()); END $$; }
step two_keepalive { SELECT asof.record_keepalive('j', '0/18'); }
step two_read { SELECT commit_lsn, acked_lsn, last_xid, txns_applied FROM asof.jobs; }
step two_end { ROLLBACK; }

permutation one_apply two_read two_apply one_commit two_read
permutation one_apply two_apply one_rollback two_read
permutation one_apply two_keepalive one_commit two_read
permutation repeatable one_apply one_commit two_read two_apply two_end
permutation serializable one_apply two_apply one_commit two_end

# Under REPEATABLE READ a change fails only if another transaction has changed the same row, and
# never because of a merge. An insert waits to hear whether its row's deletion commits.

setup
{
  CREATE FOREIGN TABLE h (id int OPTIONS (role 'key'), cp int OPTIONS (role 'checkpoint'), n int)
    SERVER asof;
  INSERT INTO h VALUES (1, 10, 0), (2, 10, 0);
  INSERT INTO h VALUES (1, 20, 0);
}

teardown { DROP FOREIGN TABLE h; }

session old
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM count(*) FROM h; END $$; }
step o_update { UPDATE h SET n = n + 1 WHERE id = 1; }
step o_reset { UPDATE h SET n = 0; }
step o_delete { DELETE FROM h WHERE (id, cp) = (1, 10); }
step o_prune { DO $$ BEGIN PERFORM asof.prune('h', 30); END $$; }
step o_compact { DO $$ BEGIN PERFORM asof.compact('h'); END $$; }
step o_read { SELECT string_agg(h::text, ' ' ORDER BY id, cp) AS rows FROM h; }
step o_commit { COMMIT; }

session other
step replacing { ALTER FOREIGN TABLE h OPTIONS (on_duplicate 'replace'); }
step begin { BEGIN; }
step insert { INSERT INTO h VALUES (1, 10, 7); }
step insert_taken { INSERT INTO h VALUES (2, 10, 7); }
step insert_later { INSERT INTO h VALUES (2, 25, 7); }
step insert_new { INSERT INTO h VALUES (3, 25, 7); }
step update_same { UPDATE h SET n = n + 10 WHERE (id, cp) = (1, 10); }
step update_other { UPDATE h SET n = n + 10 WHERE id = 2; }
step delete { DELETE FROM h WHERE (id, cp) = (1, 10); }
step prune { DO $$ BEGIN PERFORM asof.prune('h', 30); END $$; }
step rewind { DO $$ BEGIN PERFORM asof.rewind('h', 10); END $$; }
step compact { DO $$ BEGIN PERFORM asof.compact('h'); END $$; }
step commit { COMMIT; }
step rollback { ROLLBACK; }
step read { SELECT string_agg(h::text, ' ' ORDER BY id, cp) AS rows FROM h; }

session third
step t_begin { BEGIN; }
step t_delete { DELETE FROM h WHERE (id, cp) = (1, 10); }
step t_commit { COMMIT; }
step t_rollback { ROLLBACK; }

# These succeed.
permutation snapshot update_other compact o_update o_update o_delete o_read o_commit read compact read
permutation snapshot compact o_prune o_read o_commit read
permutation snapshot insert_new o_prune o_read o_commit read
permutation snapshot begin update_same o_update rollback o_commit read
permutation snapshot update_same prune compact o_read o_commit read

# These fail.
permutation snapshot begin update_same o_update commit o_commit read
permutation snapshot update_same compact o_delete o_commit read
permutation snapshot update_same o_reset o_commit read
permutation snapshot delete o_update o_commit read
permutation snapshot prune o_update o_commit read
permutation snapshot rewind o_update o_commit read
permutation replacing snapshot insert o_update o_commit read
permutation snapshot insert_later o_prune o_commit read
permutation snapshot update_same o_compact o_commit read

permutation t_begin t_delete insert_taken insert t_commit read
permutation t_begin t_delete insert t_rollback read

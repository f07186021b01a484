-- The course of a trial: bursts of writes and changes, each followed by reads.

CREATE PROCEDURE read_some(queries integer) LANGUAGE plpgsql AS $$
DECLARE
  readers text[] := ARRAY[
    'read_filtered', 'read_filtered', 'read_filtered', 'read_aggregate', 'read_in_stored_order',
    'read_in_stored_order', 'read_latest_of_each_key', 'read_key_in_time_order',
    'read_like_a_loader', 'read_like_a_loader', 'read_joined', 'read_joined', 'read_floor',
    'read_floor_laterally', 'read_floor_many',
    CASE WHEN has('valid') THEN 'read_page' END,
    CASE WHEN has('valid') AND chance(0.5) THEN 'read_joined_in_parallel' END,
    CASE WHEN horizon() IS NOT NULL THEN 'read_below_horizon' END,
    CASE WHEN has('ver') THEN 'read_key_in_version_order' END];
BEGIN
  CALL refresh_plain();
  FOR i IN 1..queries LOOP
    EXECUTE format('CALL %s()', pick(VARIADIC readers));
  END LOOP;
  FOR i IN 1..CASE WHEN (SELECT has_many_keys FROM shape) THEN 1 + queries / 4 ELSE 0 END LOOP
    CALL read_state();
  END LOOP;
  FOR i IN 1..CASE WHEN any_index() IS NULL THEN 0 ELSE 1 + queries / 5 END LOOP
    EXECUTE format('CALL %s()', pick('read_by_index', 'read_by_index', 'read_by_index',
                                     'read_joined_by_index'));
  END LOOP;
END $$;

CREATE PROCEDURE compact() LANGUAGE plpgsql AS $$
BEGIN
  CALL run($q$SELECT asof.compact('trial.history')$q$);
END $$;

-- Reading before the rollback puts the doomed rows into whatever the backend caches.
CREATE PROCEDURE write_and_roll_back() LANGUAGE plpgsql AS $$
BEGIN
  CALL report('SAVEPOINT doomed');
  IF chance(0.15) THEN
    CALL truncate_both();
  END IF;
  CALL write(pick(1, 30, 300));
  FOR i IN 1..below(3) LOOP
    CALL change();
  END LOOP;
  IF chance(0.2) THEN
    CALL compact();
  END IF;
  IF chance(0.3) THEN
    CALL add_or_drop_index();
  END IF;
  CALL read_some(4);
  RAISE SQLSTATE 'UNDO1';
EXCEPTION WHEN SQLSTATE 'UNDO1' THEN
  CALL report('ROLLBACK TO doomed');
END $$;

CREATE PROCEDURE end_transaction(keep boolean = true) LANGUAGE plpgsql AS $$
BEGIN
  IF keep THEN
    CALL report('COMMIT');
    COMMIT;
  ELSE
    CALL report('ROLLBACK');
    ROLLBACK;
  END IF;
END $$;

CREATE PROCEDURE write_burst() LANGUAGE plpgsql AS $$
DECLARE
  commit_share float8 := pick(0, 0.5, 1, 1);
  many_small boolean := chance(0.4);
BEGIN
  FOR i IN 1..CASE WHEN many_small THEN 25 ELSE pick(1, 2, 4) END LOOP
    CALL write(CASE WHEN many_small THEN pick(1, 1, 2, 10) ELSE pick(30, 200, 800) END);
    WHILE chance(CASE WHEN many_small THEN 0.25 ELSE 0.6 END) LOOP
      CALL change();
    END LOOP;
    IF chance(commit_share) THEN
      CALL end_transaction(keep => chance(0.9));
    END IF;
  END LOOP;
END $$;

CREATE PROCEDURE run_trial(seed integer) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM setseed(hashint4(seed) / 2147483648.0);
  CALL create_tables(seed);
  CALL end_transaction();
  CALL read_some(3);
  FOR phase IN 1..4 LOOP
    IF phase < 4 AND (SELECT has_many_keys FROM shape) THEN
      CALL write(3000);
      CALL end_transaction();
    END IF;
    IF phase IN (2, 3) AND (SELECT has_hot_key FROM shape) THEN
      CALL write(2500, hot_share => 0.9);
      CALL end_transaction();
    END IF;
    IF chance(0.3) THEN
      CALL write_and_roll_back();
    END IF;
    IF chance(0.5) THEN
      CALL add_or_drop_index();
    END IF;
    CALL write_burst();
    IF chance(0.3) THEN
      CALL add_or_drop_index();
    END IF;
    IF chance(0.2) THEN
      CALL compact();
    END IF;
    IF chance(0.25) THEN
      CALL run('ANALYZE trial.history');
    END IF;
    CALL read_some(25);
    CALL end_transaction();
    IF phase = 1 AND chance(0.1) THEN
      CALL truncate_both();
    END IF;
  END LOOP;
  CALL read_everything();
  CALL compact();
  CALL end_transaction();
  CALL read_everything();
  CALL read_some(15);
END $$;

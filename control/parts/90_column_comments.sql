-- For \d+: the columns whose names do not say it all.

COMMENT ON COLUMN asof.tables.row_count IS 'exact; it may have to read rows';
COMMENT ON COLUMN asof.tables.min_checkpoint IS 'NULL when the table is empty';
COMMENT ON COLUMN asof.tables.max_checkpoint IS 'NULL when the table is empty';
COMMENT ON COLUMN asof.tables.horizon
  IS 'the first checkpoint that can be read; NULL until the table is pruned';
COMMENT ON COLUMN asof.tables.rewinds
  IS 'how often it has been rewound since it was made or truncated';
COMMENT ON COLUMN asof.tables.segment_count IS 'the segments that a query sees';
COMMENT ON COLUMN asof.tables.live_bytes IS 'their size with their overlays, without indexes';
COMMENT ON COLUMN asof.tables.disk_bytes IS 'the size on disk, with free space and indexes';
COMMENT ON COLUMN asof.tables.merging IS 'whether a merge or a prune is running or due';

COMMENT ON COLUMN asof.segments.first_write IS 'the sequence number of the first write in it';
COMMENT ON COLUMN asof.segments.last_write IS 'the sequence number of the last write in it';
COMMENT ON COLUMN asof.segments.row_count IS 'with the erased rows that no merge has dropped yet';

COMMENT ON COLUMN asof.overlays.segment IS 'the segment that it changes';
COMMENT ON COLUMN asof.overlays.committed_version IS 'its sequence number';
COMMENT ON COLUMN asof.overlays.fields
  IS 'the ids of the columns that it changes; -2 for a dropped one';
COMMENT ON COLUMN asof.overlays.row_count IS 'the most rows that it changes in one column';

COMMENT ON COLUMN asof.indexes.entry_count
  IS 'neighbouring rows of a key with one value share an entry';
COMMENT ON COLUMN asof.indexes.pending_rows IS 'the rows that a worker has yet to index';

COMMENT ON COLUMN asof.columns.raw_bytes IS 'the values alone, without headers';
COMMENT ON COLUMN asof.columns.compression IS 'raw_bytes over stored_bytes';

COMMENT ON COLUMN asof.jobs.job_id IS 'for the built-in follower, also the schema of its tables';
COMMENT ON COLUMN asof.jobs.state
  IS 'initializing, snapshotting, catching_up, streaming, paused, error or resync_required';
COMMENT ON COLUMN asof.jobs.slot_owned IS 'whether the job made the slot, and so drops it';
COMMENT ON COLUMN asof.jobs.consistent_point IS 'where the first copy ends and the stream begins';
COMMENT ON COLUMN asof.jobs.commit_lsn IS 'the commit record of the last transaction applied';
COMMENT ON COLUMN asof.jobs.committed_lsn IS 'the history is whole up to here';
COMMENT ON COLUMN asof.jobs.acked_lsn IS 'the source may forget what lies before this';
COMMENT ON COLUMN asof.jobs.last_error IS 'the cause and the fix';
COMMENT ON COLUMN asof.jobs.built_in IS 'whether asof.follow made the job';
COMMENT ON COLUMN asof.jobs.checkpoint IS 'the newest checkpoint';
COMMENT ON COLUMN asof.jobs.checkpoint_ts IS 'the time of the newest checkpoint';
COMMENT ON COLUMN asof.jobs.pid IS 'the worker; NULL while it is not connected';
COMMENT ON COLUMN asof.jobs.lag_bytes IS 'the WAL of the source that is yet to be applied';
COMMENT ON COLUMN asof.jobs.lag_seconds
  IS 'the age of the oldest transaction that has arrived but is not visible';
COMMENT ON COLUMN asof.jobs.copying IS 'the table being copied';
COMMENT ON COLUMN asof.jobs.copied_rows IS 'the rows of the latest copy so far';
COMMENT ON COLUMN asof.jobs.expected_rows IS 'the rows of that copy, as the source estimates them';

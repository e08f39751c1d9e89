PRAGMA page_size = 512;
CREATE TABLE samples (dispatch_id, kernel_name, start, "end", counter_name, value);
CREATE VIEW counters_collection AS SELECT *, 'a' guid, 2 agent_id, 1024 grid_size, 256 workgroup_size,
	0 lds_block_size, 0 scratch_size, 8 vgpr_count, 0 accum_vgpr_count, 16 sgpr_count FROM samples;
CREATE TABLE rocpd_info_agent (id, name, product_name, extdata);
INSERT INTO samples VALUES (1, 'synthetic', 1000, 3000, 'SQ_WAVES', 16), (2, 'other', 4000, 5000, 'SQ_WAVES', 8.5);
INSERT INTO rocpd_info_agent VALUES (2, 'gfx90a', 'synthetic', '{"cu_count": 104, "wave_front_size": 64}');

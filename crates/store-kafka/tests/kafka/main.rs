//! The Kafka store, on librdkafka's mock cluster.
#![cfg(test)]

mod formats;
mod mock;
mod prepared;
mod store;

geoingest_store::store_suite!(prepared::open, cannot:
    "A topic holds one feature for each id, and an id is not empty" =>
        ids_labels_and_user_data_are_kept the_widest_type_is_kept random_batches_come_back narrowing_never_changes_a_result;
    "GeoAvro has no M, and no null elements in a map whose keys are not text" =>
        geometries_keep_their_dimensions_and_emptiness every_type_keeps_awkward_values;
    "A message is limited to about a megabyte" => large_features_come_in_small_parts;
    "A type's name is part of its topic's" => awkward_type_names_stay_apart;
    "Messages are read by position, so a type that has some keeps its attributes" =>
        a_type_may_gain_its_first_geometry random_changes_agree_with_a_model;
    "A topic cannot be renamed" => receipts_follow_a_renamed_type_and_go_with_a_removed_one;
    "A write cannot depend on what another writer is doing" =>
        concurrent_modifies_lose_no_update concurrent_loads_of_one_file_store_it_once
        of_writers_that_start_at_one_offset_only_one_commits;
);

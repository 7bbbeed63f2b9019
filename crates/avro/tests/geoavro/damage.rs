use geoingest_avro::{Codec, Collections};
use libdeflater::{CompressionLvl, Compressor};

use crate::by_hand::{SYNC, block, field, file, header, long, record, schema};
use crate::{ALL_TYPES_5, ALL_TYPES_6, fault, read, write};

#[test]
fn a_file_cut_anywhere_but_between_blocks_is_an_error() {
    for whole in [ALL_TYPES_5, ALL_TYPES_6] {
        let sync = &whole[whole.len() - 16..];
        for cut in (0..whole.len()).map(|length| &whole[..length]).filter(|cut| !cut.ends_with(sync)) {
            let message = fault(cut);
            assert!(message.contains(if cut.len() < 4 { "not an Avro file" } else { "cut off" }), "{message}");
        }
    }
}

#[test]
fn damaged_blocks_are_errors() {
    let (schema, good) = (schema(&field("n", "int")), record(5, "a", &[vec![0, 2]]));
    for (body, reason) in [
        ([&block(1, &good)[..7], b"another marker!!"].concat(), "sync marker"),
        (block(2, &good), "record 2: the file is damaged: the data stops short"),
        (block(1, &good.repeat(2)), "bytes after the block's last record"),
        (block(0, &good), "bytes after the block's last record"),
        (block(-1, &good), "negative"),
        (block(i64::MAX, &good), "the limit in a block"),
        ([long(1), long(1 << 40), SYNC.to_vec()].concat(), "Avro block is 256 MiB"),
        ([long(1), long(1 << 27), SYNC.to_vec()].concat(), "cut off"),
        (vec![0xff; 30], "too large"),
        (block(1, &record(5, "a", &[vec![4, 2]])), "union index"),
        (block(1, &record(5, "a", &[vec![0], long(1 << 31)])), "too large"),
        (block(1, &[long(5), long(i64::MAX)].concat()), "stops short"),
        (block(1, &record(7, "a", &[vec![2]])), "its version is 7"),
    ] {
        let message = fault(&[header("n:Int", &schema, "null"), body].concat());
        assert!(message.contains(reason), "{message}");
    }
    for codec in ["deflate", "bzip2", "snappy", "zstandard"] {
        let message = fault(&[header("n:Int", &schema, codec), block(1, &[7; 20])].concat());
        assert!(message.contains("does not decompress"), "{codec}: {message}");
    }
    let list = r#"{"name":"c","type":[{"type":"array","items":["int","null"]},"null"]}"#;
    assert!(fault(&file("c:List[Int]", list, &[record(6, "a", &[vec![0], long(1 << 60)])])).contains("stops short"));
}

#[test]
fn a_block_that_inflates_past_the_limit_is_an_error() {
    let mut stored = vec![0; 4 << 20];
    let zeros = vec![0; geoingest_core::limits::AVRO_BLOCK_BYTES + 1];
    let length = Compressor::new(CompressionLvl::new(1).unwrap()).deflate_compress(&zeros, &mut stored).unwrap();
    let file = [header("n:Int", &schema(&field("n", "int")), "deflate"), block(1, &stored[..length])].concat();
    assert!(fault(&file).ends_with("the limit on a decompressed Avro block is 256 MiB"));
}

#[test]
fn a_mutated_file_fails_or_accounts_for_every_record() {
    let batch = read(ALL_TYPES_5).unwrap().remove(0).batch;
    let files = [ALL_TYPES_5.to_vec(), ALL_TYPES_6.to_vec(), write(&batch, Collections::Opaque, Codec::None)];
    let mut random = fastrand::Rng::with_seed(1);
    for mut file in files.iter().cycle().take(1500).cloned() {
        for _ in 0..random.usize(1..3) {
            let from = if random.bool() { file.len() * 2 / 3 } else { 0 };
            let place = random.usize(from..file.len());
            file[place] = random.u8(..);
        }
        if let Ok(chunks) = read(&file) {
            assert_eq!(chunks.iter().map(|chunk| chunk.batch.len() + chunk.rejects.len()).sum::<usize>(), 9);
        }
    }
}

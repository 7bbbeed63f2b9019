//! One transaction on one type. Nothing is sent before the commit, so only a commit that fails can leave a part.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use geoingest_avro::{Codec, GeoAvroEncoder};
use geoingest_core::{
    BatchEncoder, Encoded, FeatureBatch, FeatureSink, FeatureType, Payload, Refusal, RowError, Scratch, SinkError,
};
use geoingest_store::{DataStore, FeatureWriter, KeyValue, Outline, Receipt, RowKey, StoreError};

use crate::catalog::{Listing, receipt_entry};
use crate::partitions::Runs;
use crate::sender::Sender;
use crate::spool::Spool;
use crate::state::State;
use crate::{KafkaStore, Message, Messages, topics};

/// The most that Kafka adds to the key and value of a message that is alone in its batch.
const FRAMING_BYTES: usize = 128;

pub(crate) struct Writer {
    store: KafkaStore,
    /// As the catalog had it at the start.
    stored: Option<Listing>,
    listing: Listing,
    encoder: Arc<Encoder>,
    unsent: Spool,
    /// Read at the first look-up, and then kept in step with `unsent`.
    state: Option<State>,
    /// The receipts that the caller was shown, by file name.
    shown: HashMap<String, Vec<Receipt>>,
    /// Those of replaced features, which no caller counts.
    dropped_measures: u64,
}

struct Encoder {
    avro: GeoAvroEncoder,
    size_limit: usize,
}

impl Encoder {
    fn of(store: &KafkaStore, listing: &Listing) -> Result<Arc<Self>, StoreError> {
        let avro = GeoAvroEncoder::new(&listing.feature_type, store.cluster.options.collections, Codec::None);
        let planned = listing.topic_config().into_iter().find(|(key, _)| *key == topics::SIZE_LIMIT);
        let size_limit = store.senders.size_limit(&listing.topic, planned.and_then(|(_, value)| value.parse().ok()))?;
        Ok(Arc::new(Self { avro: avro.map_err(|error| store.cluster.failed(error))?, size_limit }))
    }

    fn check(&self, message: &Message<'_>) -> Result<(), RowError> {
        match message.size() + FRAMING_BYTES {
            _ if message.key.is_some_and(<[u8]>::is_empty) => {
                Err(RowError::new("the feature id is empty, and Kafka keeps a feature under its id"))
            }
            size if size > self.size_limit => Err(RowError::new(format!(
                "its message takes {size} bytes, and the topic's limit ({}) is {}",
                topics::SIZE_LIMIT,
                self.size_limit
            ))),
            _ => Ok(()),
        }
    }

    fn messages(&self, batch: &FeatureBatch) -> (Messages, Vec<Refusal>, u64) {
        let (columns, mut scratch, mut value) = (batch.columns(), Scratch::default(), Vec::new());
        let (mut messages, mut refusals, mut dropped_measures) = (Messages::default(), Vec::new(), 0);
        for row in 0..batch.len() {
            scratch.reset();
            value.clear();
            let written = self.avro.write_message((batch, &columns), row, &scratch, &mut value);
            let message = Message::new(batch.ids().value(row).as_bytes(), Some(&value));
            match written.and_then(|dropped| self.check(&message).map(|()| dropped)) {
                Ok(dropped) => {
                    dropped_measures += dropped;
                    messages.push(&message);
                }
                Err(error) => refusals.push(Refusal { row, error }),
            }
        }
        (messages, refusals, dropped_measures)
    }
}

impl BatchEncoder for Encoder {
    fn encode(&self, batch: &FeatureBatch) -> Result<Encoded, SinkError> {
        let (messages, refusals, dropped_measures) = self.messages(batch);
        Ok(Encoded { payload: Payload::new(messages), refusals, dropped_measures })
    }
}

impl Writer {
    pub fn begin(store: &KafkaStore, feature_type: &FeatureType) -> Result<Self, StoreError> {
        let catalog = store.catalog.current()?;
        let stored = catalog.listing(feature_type.name())?;
        let listing = stored.clone().map_or_else(|| catalog.new_listing(feature_type), Ok)?;
        drop(catalog);
        let (encoder, unsent) = (Encoder::of(store, &listing)?, Spool::default());
        let (store, shown) = (store.clone(), HashMap::new());
        Ok(Self { store, stored, listing, encoder, unsent, state: None, shown, dropped_measures: 0 })
    }

    fn failed(&self, reason: impl std::fmt::Display) -> StoreError {
        self.store.cluster.failed(reason)
    }

    fn add(&mut self, messages: Messages) -> Result<(), StoreError> {
        let messages = Arc::new(messages);
        self.state.as_mut().map(|state| state.add(Arc::clone(&messages))).transpose()?;
        self.unsent.push(messages).map_err(|error| self.failed(error))
    }

    fn state(&mut self) -> Result<&State, StoreError> {
        let state = self.state.take().map_or_else(
            || {
                let mut state = State::read(&self.store.cluster, &self.listing)?;
                (0..self.unsent.len()).try_for_each(|block| state.add(self.unsent_block(block)?))?;
                Ok::<_, StoreError>(state)
            },
            Ok,
        )?;
        Ok(self.state.insert(state))
    }

    fn unsent_block(&self, block: usize) -> Result<Arc<Messages>, StoreError> {
        self.unsent.read(block).map_err(|error| self.failed(error))
    }

    fn has_messages(&self) -> Result<bool, StoreError> {
        let (cluster, topic) = (&self.store.cluster, &self.listing.topic);
        for partition in 0..cluster.partitions(topic)?.unwrap_or_default() {
            if !cluster.offsets(topic, partition)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(self.unsent.len() > 0)
    }

    /// Kafka cannot make a write conditional, so this sees only the writers that have finished.
    fn check_not_overtaken(&self, receipts: &[Receipt]) -> Result<(), StoreError> {
        let (catalog, name) = (self.store.catalog.current()?, self.listing.feature_type.name());
        let now = catalog.listing(name)?;
        let mut is_overtaken = now != self.stored && now.as_ref() != Some(&self.listing);
        for Receipt { file_name, .. } in receipts {
            if let Some(shown) = self.shown.get(file_name) {
                is_overtaken |= catalog.receipts(name, Some(file_name))? != *shown;
            }
        }
        if is_overtaken { Err(StoreError::Overtaken { store: self.store.location().into() }) } else { Ok(()) }
    }

    fn send(&self, sender: &Sender, partitions: i32) -> Result<(), StoreError> {
        let mut runs = Runs::new(sender, partitions, self.listing.has_java_partitioning);
        let settle = |runs: &mut Runs<'_>| runs.flush().map(|()| thread::sleep(Duration::from_millis(2)));
        for block in 0..self.unsent.len() {
            for (_, message) in self.unsent_block(block)?.each() {
                if message.is_clear() {
                    // Only its time orders it against the messages of other partitions.
                    settle(&mut runs)?;
                    runs.push(&message)?;
                    settle(&mut runs)?;
                } else {
                    runs.push(&message)?;
                }
            }
        }
        runs.flush()
    }
}

impl FeatureSink for Writer {
    fn encoder(&self) -> Arc<dyn BatchEncoder> {
        self.encoder.clone()
    }

    fn append(&mut self, payload: Payload) -> Result<Vec<Refusal>, SinkError> {
        self.add(payload.open()?)?;
        Ok(Vec::new())
    }
}

impl FeatureWriter for Writer {
    fn feature_type(&self) -> &Arc<FeatureType> {
        &self.listing.feature_type
    }

    fn receipts(&mut self, file_name: &str) -> Result<Vec<Receipt>, StoreError> {
        let receipts = self.store.catalog.last_seen().receipts(self.listing.feature_type.name(), Some(file_name))?;
        Ok(self.shown.entry(file_name.into()).or_insert(receipts).clone())
    }

    fn alter(&mut self, target: &Arc<FeatureType>) -> Result<(), StoreError> {
        let (name, own, wanted) = (target.name(), self.listing.feature_type.attributes(), target.attributes());
        if !self.listing.keeps_its_place_as(target) {
            return Err(self.failed(format_args!("the topic and the partitioning of {name} cannot be changed")));
        }
        let is_encoded_alike = own.len() == wanted.len()
            && own.iter().zip(wanted).all(|(own, wanted)| own.kind == wanted.kind || own.kind.is_geometry());
        if !is_encoded_alike && self.has_messages()? {
            return Err(self.failed(format_args!(
                "{name} cannot gain or widen an attribute, because Avro messages are read by position and those in \
                 its topic could no longer be: load into another --feature-name"
            )));
        }
        self.listing.feature_type = Arc::clone(target);
        self.encoder = Encoder::of(&self.store, &self.listing)?;
        Ok(())
    }

    fn locate(&mut self, attribute: Option<usize>, keys: &[KeyValue<'_>]) -> Result<Vec<RowKey>, StoreError> {
        if attribute.is_some() {
            return Err(
                self.failed("Kafka finds a feature only by its id: leave out --key, and take the ids from that column")
            );
        }
        let state = self.state()?;
        let row_of = |key: &KeyValue<'_>| if let KeyValue::Text(id) = key { state.row_of(id) } else { None };
        let mut rows: Vec<_> = keys.iter().filter_map(row_of).collect();
        rows.sort_unstable();
        rows.dedup();
        Ok(rows)
    }

    fn candidates(&mut self, _: &Outline) -> Result<Vec<RowKey>, StoreError> {
        Ok(self.state()?.rows())
    }

    fn fetch(&mut self, rows: &[RowKey], attributes: &[usize]) -> Result<FeatureBatch, StoreError> {
        let whole = Arc::clone(&self.listing.feature_type);
        let batch = self.state()?.fetch(rows, &whole, !attributes.is_empty())?;
        batch.arranged_as(&Arc::new(whole.projected(attributes))).ok_or_else(|| self.failed("an attribute is missing"))
    }

    /// Features are found only by id, so each keeps its own and its message takes the place of the last.
    fn replace(&mut self, _: &[RowKey], batch: &FeatureBatch) -> Result<Vec<Refusal>, StoreError> {
        let (messages, refusals, dropped_measures) = self.encoder.messages(batch);
        self.dropped_measures += dropped_measures;
        self.add(messages).map(|()| refusals)
    }

    fn delete(&mut self, mut rows: &[RowKey]) -> Result<(), StoreError> {
        while !rows.is_empty() {
            let (batch, mut tombstones) = (self.fetch(rows, &[])?, Messages::default());
            for id in batch.ids().iter().flatten() {
                if id.is_empty() {
                    return Err(self.failed("a feature with an empty id can be deleted only along with all the others"));
                }
                tombstones.push(&Message::new(id.as_bytes(), None));
            }
            rows = &rows[batch.len()..];
            self.add(tombstones)?;
        }
        Ok(())
    }

    fn clear(&mut self) -> Result<u64, StoreError> {
        let (count, mut clear) = (self.state()?.rows().len() as u64, Messages::default());
        clear.push(&Message::new(&[], Some(&[])));
        self.add(clear).map(|()| count)
    }

    /// The receipts go last, so that a commit which fails halfway is made again in full.
    fn commit(self: Box<Self>, receipts: &[Receipt]) -> Result<(), StoreError> {
        let (KafkaStore { cluster, catalog, senders }, listing) = (&self.store, &self.listing);
        self.check_not_overtaken(receipts)?;
        let partitions = cluster.create_topic(&listing.topic, cluster.options.partitions, &listing.topic_config())?;
        if self.stored.as_ref() != Some(listing) {
            catalog.write(senders, &listing.entries(self.stored.is_none()).map_err(|error| self.failed(error))?)?;
        }
        if self.unsent.len() > 0 {
            senders
                .send_to(&listing.topic, partitions, self.encoder.size_limit, |sender| self.send(sender, partitions))?;
        }
        if self.dropped_measures > 0 {
            cluster.tell(&format!("geometries of changed features that lost their M: {}", self.dropped_measures));
        }
        let entries = receipts.iter().map(|receipt| receipt_entry(listing.feature_type.name(), receipt));
        catalog.write(senders, &entries.collect::<Result<Vec<_>, _>>().map_err(|error| self.failed(error))?)
    }
}

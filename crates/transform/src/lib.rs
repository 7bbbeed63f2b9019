//! GeoMesa's expression language and its functions.

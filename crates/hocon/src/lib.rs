//! A HOCON parser whose values remember where they were written.

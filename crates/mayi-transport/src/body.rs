//! Reading an HTTP body whole, in bounded memory.

use std::pin::pin;

use futures_util::{Stream, StreamExt as _};

/// Why a body was not read to its end.
#[derive(Debug, PartialEq)]
pub enum Error<E> {
    /// It has more bytes than were allowed.
    TooLarge,
    /// Its stream failed.
    Broken(E),
}

/// All of `chunks`, if they hold at most `most_bytes`. Nothing is read past the chunk that is too much.
pub async fn read<B: AsRef<[u8]>, E>(
    chunks: impl Stream<Item = Result<B, E>>,
    most_bytes: usize,
) -> Result<Vec<u8>, Error<E>> {
    let mut chunks = pin!(chunks);
    let mut body = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(Error::Broken)?;
        if chunk.as_ref().len() > most_bytes - body.len() {
            return Err(Error::TooLarge);
        }
        body.extend_from_slice(chunk.as_ref());
    }
    Ok(body)
}

#[cfg(test)]
mod tests {
    use futures_util::stream;

    use super::*;

    #[tokio::test]
    async fn a_body_may_fill_its_limit_and_no_more() {
        let chunks = || stream::iter([Ok::<_, ()>("ab"), Ok("cd")]);
        assert_eq!(read(chunks(), 4).await, Ok(b"abcd".into()));
        assert_eq!(read(chunks(), 3).await, Err(Error::TooLarge));
        assert_eq!(read(stream::repeat(Ok::<_, ()>("endless")), 100).await, Err(Error::TooLarge));
    }

    #[tokio::test]
    async fn a_body_that_breaks_off_is_not_taken_for_whole() {
        assert_eq!(read(stream::iter([Ok("ab"), Err("reset")]), 4).await, Err(Error::Broken("reset")));
    }
}

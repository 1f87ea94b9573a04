//! `Peekable`, as an iterator of this crate's own that stands for std's.

use super::retyped;
use crate::device;

/// It has the name of std's type, which a method checks its receiver for.
#[device]
#[derive(Clone)]
pub struct Peekable<I: Iterator> {
    pub inner: I,
    /// What `inner` gave when it was peeked at.
    pub ahead: Option<Option<I::Item>>,
}

#[device]
impl<I: Iterator> Iterator for Peekable<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.ahead.take().unwrap_or_else(|| self.inner.next())
    }
}

#[device(foreign = PeekableMethods)]
impl<I: Iterator> std::iter::Peekable<I> {
    fn peek_mut(&mut self) -> Option<&mut I::Item> {
        let Peekable { inner, ahead }: &mut Peekable<I> = retyped(self);
        ahead.get_or_insert_with(|| inner.next()).as_mut()
    }

    fn peek(&mut self) -> Option<&I::Item> {
        retyped(self.peek_mut())
    }

    fn next_if(&mut self, test: impl FnOnce(&I::Item) -> bool) -> Option<I::Item> {
        if test(self.peek()?) {
            self.next()
        } else {
            None
        }
    }

    fn next_if_eq<T: ?Sized>(&mut self, expected: &T) -> Option<I::Item>
    where
        I::Item: PartialEq<T>,
    {
        self.next_if(|item| *item == *expected)
    }
}

//! References in variables. There are no pointers, so a variable holds the number of one of the
//! places that it is ever given, and the indices and lengths that go with each.

use std::rc::Rc;

use lanefold_ir::{Scalar, Value};

use super::storage::{Content, NodeId};
use super::value::{Address, RecordKind, StorageRegion};
use super::{Flow, Lowering, Place, Regrouping, Val};

/// The part of a place that is known at compile time.
#[derive(Clone, PartialEq)]
pub(super) enum Route {
    /// A copy of a value. Coercions let one reference lead to values of different depths and lengths.
    /// A string is known at compile time, so each has its own route.
    Value {
        depth: usize,
        len: Option<usize>,
        text: Option<&'static str>,
    },
    At(StorageRegion),
    Slice(Box<Route>),
    Regrouped(Box<Route>, Regrouping),
    View(StorageRegion),
}

impl Lowering<'_> {
    pub(super) fn write_reference(
        &mut self,
        node: NodeId,
        index: Option<Value>,
        place: &Place,
    ) -> Flow<()> {
        self.each_option(place, &mut |cx, place| {
            let Content::Ref(selector, mut targets) = cx.storage.content(node) else {
                unreachable!("a node keeps its kind");
            };
            let mut values = Vec::new();
            let route = cx.split(place, &mut values)?;
            let same = |(target, _): &(Route, NodeId)| *target == route;
            let position = targets.iter().position(same).unwrap_or(targets.len());
            if position == targets.len() {
                let born = cx.storage.born(&route);
                targets.push((route, cx.storage.child(node, None)));
                cx.storage
                    .grow(node, born, Content::Ref(selector, targets.clone()));
            }
            let selected = cx.constant(Scalar::U32, position as u64);
            cx.write_node(selector, index, &Val::Scalar(selected))?;
            cx.write_node(targets[position].1, index, &Val::tuple(values))?;
            Ok(Val::unit())
        })?;
        Ok(())
    }

    /// Parts what is known of a place at compile time from its run-time `values`.
    fn split(&mut self, place: &Place, values: &mut Vec<Val>) -> Flow<Route> {
        Ok(match place {
            Place::Value(value) => {
                values.push(value.clone());
                Route::Value {
                    depth: self.depth_of(place)?,
                    len: self.array_len(place),
                    text: match value {
                        Val::Record(RecordKind::Text(text), _) => Some(text),
                        _ => None,
                    },
                }
            }
            Place::At(address) => {
                values.extend(address.index.map(Val::Scalar));
                Route::At(address.region)
            }
            Place::Slice { of, start, len } => {
                values.extend([*start, *len].map(Val::Scalar));
                Route::Slice(Box::new(self.split(of, values)?))
            }
            Place::Regrouped(of, how) => Route::Regrouped(Box::new(self.split(of, values)?), *how),
            Place::View(address, axes) => {
                values.push(Val::Scalar(address.index.unwrap_or_else(|| self.usize(0))));
                values.extend(axes.iter().copied().map(Val::Scalar));
                Route::View(address.region)
            }
            Place::Choice(..) => unreachable!("each option is split alone"),
        })
    }

    /// How many references lead from what `place` holds to something else.
    pub(super) fn depth_of(&mut self, place: &Place) -> Flow<usize> {
        Ok(match place {
            Place::Value(Val::Ref(target)) => 1 + self.depth_of(target)?,
            Place::At(address) => self.region_depth(address.region, 0)?,
            Place::Choice(_, options) => {
                let deepest = |most: usize, option: &Place| Ok(most.max(self.depth_of(option)?));
                options.iter().try_fold(0, deepest)?
            }
            _ => 0,
        })
    }

    fn region_depth(&mut self, region: StorageRegion, above: usize) -> Flow<usize> {
        let StorageRegion::Node(node) = region else {
            return Ok(above);
        };
        let Content::Ref(_, targets) = &self.storage.look(node).content else {
            return Ok(above);
        };
        if above > 16 {
            return Err(self.error("a reference refers to itself; reborrow with `&mut *`"));
        }
        let mut most = above + 1;
        for (route, _) in targets.clone() {
            most = most.max(match route {
                Route::Value { depth, .. } => above + 1 + depth,
                Route::At(region) => self.region_depth(region, above + 1)?,
                Route::Slice(_) | Route::Regrouped(..) | Route::View(_) => 0,
            });
        }
        Ok(most)
    }
}

/// Undoes [`Lowering::split`].
pub(super) fn join(route: &Route, values: &[Val]) -> Place {
    let scalar = |value: &Val| match value {
        Val::Scalar(value) => *value,
        _ => unreachable!("an index is a scalar"),
    };
    let address = |region: StorageRegion, index: Option<Value>| Address { region, index };
    match route {
        Route::Value { .. } => Place::of(values[0].clone()),
        Route::At(region) => Place::At(address(*region, values.first().map(scalar))),
        Route::Slice(of) => Place::Slice {
            of: Rc::new(join(of, &values[2..])),
            start: scalar(&values[0]),
            len: scalar(&values[1]),
        },
        Route::Regrouped(of, how) => Place::Regrouped(Rc::new(join(of, values)), *how),
        Route::View(region) => {
            let first = address(*region, Some(scalar(&values[0])));
            Place::View(first, values[1..].iter().map(scalar).collect())
        }
    }
}

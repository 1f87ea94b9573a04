//! The lowering of group operations. Items are named by position here: the local linear id in a
//! work-group, and the lane in every other group.

use lanefold_ir::{
    BinaryOp, Collective, CollectiveOp, Fold, Id, Op, Scalar, Team, Type, Value, Values,
};

use super::only_in_kernels;
use crate::lower::{Flow, Lowering, Val};
use crate::{DeviceType, device};

/// A position that no item has.
pub(super) const NOBODY: usize = usize::MAX;

/// A kind of group. It seals [`Group`](super::group::Group).
pub trait GroupKind: Copy {
    /// The members of `group`.
    fn __team(cx: &mut Lowering<'_>, group: &Val) -> Flow<Team>;
}

/// The value at `position`, or the caller's own.
#[device]
#[intrinsic(shuffle::<G, T>)]
pub(super) fn shuffle_from<G: GroupKind, T: DeviceType>(
    _group: G,
    _value: T,
    _position: usize,
) -> T {
    only_in_kernels("shuffle")
}

/// The value at `position`, or the leader's.
#[device]
#[intrinsic(broadcast::<G, T>)]
pub(super) fn broadcast_from<G: GroupKind, T: DeviceType>(
    _group: G,
    _value: T,
    _position: usize,
) -> T {
    only_in_kernels("broadcast")
}

/// The lanes that take part with `true`.
#[device]
#[intrinsic(ballot::<G>)]
pub(super) fn lanes_where<G: GroupKind>(_group: G, _predicate: bool) -> u64 {
    only_in_kernels("ballot")
}

/// W.
#[device]
#[intrinsic(|cx, _| id(cx, Id::SubgroupWidth))]
pub(super) fn width() -> usize {
    only_in_kernels("subgroup")
}

/// The lanes of the caller's subgroup that are in the range.
#[device]
#[intrinsic(|cx, _| id(cx, Id::SubgroupMembers))]
pub(super) fn subgroup_members() -> u64 {
    only_in_kernels("subgroup")
}

/// How many items of the caller's work-group are in the range.
#[device]
#[intrinsic(|cx, _| id(cx, Id::GroupMembers))]
pub(super) fn group_members() -> usize {
    only_in_kernels("work_group")
}

/// Asks for subgroups of at least `N` lanes. `PARENT` is the most that the parent can hold.
#[device]
#[intrinsic(reserve::<N, PARENT>)]
pub(super) fn reserve_lanes<const N: usize, const PARENT: usize>() {
    only_in_kernels("chunked_partition")
}

fn reserve<const N: usize, const PARENT: usize>(cx: &mut Lowering<'_>, _: &[Val]) -> Flow<Val> {
    const {
        assert!(
            N.is_power_of_two() && N <= 64,
            "a chunk's size must be a power of two up to 64"
        );
        assert!(N <= PARENT, "a chunk must fit the chunk that it partitions");
    }
    if let Some(size) = cx.b.function.attributes.subgroup_size
        && N > size as usize
    {
        return Err(cx.error(format!(
            "a chunk of {N} lanes does not fit the kernel's `subgroup_size` of {size}"
        )));
    }
    let largest = &mut cx.b.function.attributes.largest_chunk;
    *largest = (N as u32).max(*largest);
    Ok(Val::unit())
}

fn id(cx: &mut Lowering<'_>, id: Id) -> Flow<Val> {
    Ok(Val::Scalar(cx.b.id(id)))
}

/// Appends `op` among the members of `group`.
pub(super) fn push<G: GroupKind>(
    cx: &mut Lowering<'_>,
    group: &Val,
    types: &[Type],
    op: CollectiveOp,
) -> Flow<Values> {
    let team = G::__team(cx, group)?;
    Ok(cx
        .b
        .push(types, Op::Collective(Box::new(Collective { team, op }))))
}

pub(super) fn barrier<G: GroupKind>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    push::<G>(cx, &args[0], &[], CollectiveOp::Barrier)?;
    Ok(Val::unit())
}

pub(super) fn leader<G: GroupKind>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    Ok(Val::Scalar(
        push::<G>(cx, &args[0], &[Scalar::Bool.into()], CollectiveOp::Leader)?[0],
    ))
}

pub(super) fn any<G: GroupKind>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    vote::<G>(cx, args, Scalar::Bool, CollectiveOp::Any)
}

pub(super) fn all<G: GroupKind>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    vote::<G>(cx, args, Scalar::Bool, CollectiveOp::All)
}

fn ballot<G: GroupKind>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    vote::<G>(cx, args, Scalar::U64, CollectiveOp::Ballot)
}

fn shuffle<G: GroupKind, T: DeviceType>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let op = |values: Values, from: Value| CollectiveOp::Shuffle { values, from };
    exchange::<G, T>(cx, args, op)
}

fn broadcast<G: GroupKind, T: DeviceType>(cx: &mut Lowering<'_>, args: &[Val]) -> Flow<Val> {
    let op = |values: Values, from: Value| CollectiveOp::Broadcast { values, from };
    exchange::<G, T>(cx, args, op)
}

pub(super) fn reduce<G: GroupKind, T: DeviceType>(
    cx: &mut Lowering<'_>,
    args: &[Val],
) -> Flow<Val> {
    let op = |fold: Fold, _: Values| CollectiveOp::Reduce(fold);
    fold::<G, T>(cx, args, op)
}

pub(super) fn inclusive_scan<G: GroupKind, T: DeviceType>(
    cx: &mut Lowering<'_>,
    args: &[Val],
) -> Flow<Val> {
    let op = |fold: Fold, _: Values| CollectiveOp::InclusiveScan(fold);
    fold::<G, T>(cx, args, op)
}

pub(super) fn exclusive_scan<G: GroupKind, T: DeviceType>(
    cx: &mut Lowering<'_>,
    args: &[Val],
) -> Flow<Val> {
    let op = |fold: Fold, init: Values| CollectiveOp::ExclusiveScan { fold, init };
    fold::<G, T>(cx, args, op)
}

/// `args` are the group and a predicate.
fn vote<G: GroupKind>(
    cx: &mut Lowering<'_>,
    args: &[Val],
    result: Scalar,
    op: fn(Value) -> CollectiveOp,
) -> Flow<Val> {
    let predicate = cx.scalar(&args[1])?;
    Ok(Val::Scalar(
        push::<G>(cx, &args[0], &[result.into()], op(predicate))?[0],
    ))
}

/// `args` are the group, a value and a position.
fn exchange<G: GroupKind, T: DeviceType>(
    cx: &mut Lowering<'_>,
    args: &[Val],
    op: fn(Values, Value) -> CollectiveOp,
) -> Flow<Val> {
    let values = cx.flatten(T::__TYPE, &args[1])?;
    let from = cx.scalar(&args[2])?;
    let types = cx.b.types(&values);
    let results = push::<G>(cx, &args[0], &types, op(values, from))?;
    Ok(cx.unflatten(T::__TYPE, &results))
}

/// `args` are the group, a value, perhaps an initial value, and the operator.
fn fold<G: GroupKind, T: DeviceType>(
    cx: &mut Lowering<'_>,
    args: &[Val],
    op: fn(Fold, Values) -> CollectiveOp,
) -> Flow<Val> {
    let values = cx.flatten(T::__TYPE, &args[1])?;
    let init = match args {
        [_, _, init, _] => cx.flatten(T::__TYPE, init)?,
        _ => Values::new(),
    };
    let types = cx.b.types(&values);
    let fold = lower_operator::<T>(cx, values, &args[args.len() - 1])?;
    if (fold.combine).any(&mut |inst| matches!(inst.op, Op::Collective(_))) {
        return Err(cx.error(
            "the operator of a reduction or a scan cannot use a barrier or another group operation",
        ));
    }
    let results = push::<G>(cx, &args[0], &types, op(fold, init))?;
    Ok(cx.unflatten(T::__TYPE, &results))
}

/// The fold of `values`, which are the scalars of a `T`, by the closure `op`.
fn lower_operator<T: DeviceType>(cx: &mut Lowering<'_>, values: Values, op: &Val) -> Flow<Fold> {
    let types = cx.b.types(&values);
    let params = cx.b.fresh(&types.repeat(2));
    let combine = cx.block(params.clone(), |cx| {
        let (earlier, later) = params.split_at(types.len());
        let operands = vec![
            cx.unflatten(T::__TYPE, earlier),
            cx.unflatten(T::__TYPE, later),
        ];
        let combined = cx.call(op, operands)?;
        cx.flatten(T::__TYPE, &combined)
    })?;
    Ok(Fold { values, combine })
}

/// Whether `op` plainly gives the same result for values in any order. With `ROUNDING`, the results may
/// differ in how floats round. `sample` is any value.
#[device]
#[intrinsic(|cx, args| lower_commutes::<T>(cx, args, ROUNDING))]
pub fn commutes<const ROUNDING: bool, T: DeviceType>(_sample: T, _op: impl Fn(T, T) -> T) -> bool {
    only_in_kernels("commutes")
}

fn lower_commutes<T: DeviceType>(cx: &mut Lowering<'_>, args: &[Val], rounding: bool) -> Flow<Val> {
    let values = cx.flatten(T::__TYPE, &args[0])?;
    let types = cx.b.scalars(&values);
    let allowed = |(op, ty): (BinaryOp, Scalar)| {
        rounding || !ty.is_float() || matches!(op, BinaryOp::Min | BinaryOp::Max)
    };
    let operations = lower_operator::<T>(cx, values, &args[1])?.simple_operations();
    let commutes = operations.is_some_and(|all| all.into_iter().zip(types).all(allowed));
    Ok(Val::Scalar(cx.bool(commutes)))
}

//! Chances to logits and back.

const MAX_LOGIT: i32 = 2815;

/// The chance of each logit from 0 up. The odds against fall by a factor of e^(-1/256) at each step.
const CHANCES: [u16; MAX_LOGIT as usize + 1] = {
    const DECAY: u64 = 4_278_222_805;
    let (mut chances, mut odds, mut logit) = ([0; MAX_LOGIT as usize + 1], (1u64 << 32) - 1, 0);
    while logit < chances.len() {
        chances[logit] = ((1 << 48) / ((1 << 32) + odds)) as u16;
        odds = (odds * DECAY) >> 32;
        logit += 1;
    }
    chances
};

/// For each 4,096th, the least logit whose chance reaches the middle of it.
static LOGITS: [i16; 4096] = {
    let (mut logits, mut logit, mut part) = ([0; 4096], 0, 2048);
    while part < 4096 {
        while (CHANCES[logit] as usize) < part * 16 + 8 {
            logit += 1;
        }
        logits[part] = logit as i16;
        logits[4095 - part] = -(logit as i16);
        part += 1;
    }
    logits
};

static SQUASHED: [u16; 2 * MAX_LOGIT as usize + 1] = {
    let (mut chances, mut logit) = ([0; 2 * MAX_LOGIT as usize + 1], 0);
    while logit < CHANCES.len() {
        chances[MAX_LOGIT as usize - logit] = CHANCES[logit].wrapping_neg();
        chances[MAX_LOGIT as usize + logit] = CHANCES[logit];
        logit += 1;
    }
    chances
};

#[inline(always)]
pub(crate) fn stretch(chance: u16) -> i16 {
    LOGITS[usize::from(chance >> 4)]
}

#[inline(always)]
pub(super) fn clamp(logit: i32) -> i32 {
    logit.clamp(-MAX_LOGIT, MAX_LOGIT)
}

/// Never 0, so that either bit can be coded.
#[inline(always)]
pub(crate) fn squash(logit: i32) -> u16 {
    SQUASHED[(clamp(logit) + MAX_LOGIT) as usize]
}

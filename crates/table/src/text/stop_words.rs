//! Words that say nothing of what a text is about.

use super::Words;

const ENGLISH: &str = "\
    a about above across after again against ago all almost along already also although always am among an and another \
    any anyone anything are aren around as at away back be became because become been before behind being below \
    between beyond both but by came can cannot come could couldn did didn do does doesn doing don done down during each \
    either else enough even ever every everyone everything few for from further get gets getting go goes going gone got \
    had hadn has hasn have haven having he her here hers herself him himself his how however if in including instead \
    into is isn it its itself just last later least less let like ll made make makes many may me might more most mr mrs \
    ms much must my myself near neither never next no nobody none nor not nothing now of off often on once one only \
    onto or other others our ours ourselves out over own per perhaps put quite rather re really said same say says \
    several shall she should shouldn since so some someone something still such take than that the their theirs them \
    themselves then there these they this those though three through thus to told too toward towards two under until \
    up upon us ve very via was wasn way we well went were weren what whatever when where whether which while who whom \
    whose why will with within without would wouldn yet you your yours yourself";

impl Words {
    /// English articles, pronouns, prepositions, auxiliaries and the like, for use as stop words.
    pub fn english() -> Self {
        ENGLISH.split(' ').collect()
    }
}
